import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Spec, Validation } from '@cyclonedx/cyclonedx-library';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import which from 'which';
import { referenceOf } from '../../src/image/image.js';
import { build } from '../../src/tasks/build.js';
import { sbom } from '../../src/tasks/sbom.js';
import { exhaustive, scratch, withProgram } from '../support/sandbox.js';
import { layered, runTasks } from './fixture.js';

const modules = fileURLToPath(new URL('../../node_modules', import.meta.url));

/** This machine's own package database, and the copyright files. */
function debian() {
  const root = scratch();
  for (const path of ['usr/lib/os-release', 'var/lib/dpkg/status', ...(exhaustive ? ['usr/share/doc'] : [])]) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    cpSync(`/${path}`, join(root, path), { recursive: true, verbatimSymlinks: true });
  }
  return root;
}

/** The package URLs without qualifiers. A Go program's own version is left out: syft guesses at one. */
function packagesOf({ components }, unversioned = []) {
  const purls = components.flatMap(({ purl }) =>
    purl
      ? decodeURIComponent(purl)
          .replace(/\?.*/, '')
          .replace(/(@.*)#(.*)/, '/$2$1')
      : [],
  );
  return new Set(purls.map((purl) => unversioned.find((name) => purl.startsWith(`${name}@`)) ?? purl));
}

const withPrograms = withProgram('syft', 'actionlint', 'helm');

withPrograms('the built-in SBOM, beside syft', () => {
  const real = () => ({
    ...(existsSync('/var/lib/dpkg/status') && { [debian()]: '/' }),
    [exhaustive ? modules : join(modules, 'ajv')]: '/app/node_modules/ajv',
    ...Object.fromEntries(['actionlint', ...(exhaustive ? ['helm'] : [])].map((name) => [which.sync(name), '/bin/'])),
  });

  test('is valid, and lists the same packages of Debian, node_modules and Go programs', async () => {
    const { repo } = await layered({ copy: real(), ignore: ['.vite*'] }, {}, { sbom: { file: 'sbom.json' } });
    const { image } = await runTasks(repo, [build, sbom]);
    const text = await repo.read('sbom.json');
    expect(await new Validation.JsonStrictValidator(Spec.Version.v1dot6).validate(text)).toBeNull();
    const ours = packagesOf(JSON.parse(text));
    const env = { SYFT_REGISTRY_INSECURE_USE_HTTP: 'true', SYFT_FILE_METADATA_SELECTION: 'none' };
    const { stdout } = await execa('syft', [`registry:${referenceOf(image)}`, '--output=cyclonedx-json'], { env });
    const unversioned = [...ours].filter((purl) => !purl.includes('@'));
    const theirs = packagesOf(JSON.parse(stdout), unversioned);
    const [missed, added] = [
      [theirs, ours],
      [ours, theirs],
    ].map(([a, b]) => [...a].filter((purl) => !b.has(purl)));
    if (exhaustive) console.log({ syft: theirs.size, ship: ours.size, missed, added });
    expect([...ours]).toContainEqual(expect.stringMatching(/^pkg:golang\/github.com\/fatih\/color@v/));
    // syft passes over some Go programs altogether, such as esbuild.
    const unseen = JSON.parse(text).components.filter(
      ({ purl, evidence }) =>
        purl?.startsWith('pkg:golang/') && evidence.occurrences.some(({ location }) => location.startsWith('/app/')),
    );
    expect(added.filter((purl) => !packagesOf({ components: unseen }).has(purl))).toEqual([]);
    expect(missed.length).toBeLessThanOrEqual(theirs.size / 100);
  }, 600_000);
});
