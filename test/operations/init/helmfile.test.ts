import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { loadProjects } from '../../../src/config/load.js';
import { parsePlain } from '../../../src/operations/init/helmfile-yaml.js';
import { planned } from './planned.js';

const HELMFILE = `environments:
  staging: { kubeContext: staging, values: [common.yaml] }
  production: { kubeContext: production }
---
repositories:
  - { name: stable, url: "https://charts.example.com" }
  - { name: own, url: registry.example.com/charts, oci: true }
templates:
  default: &default { namespace: shop }
releases:
  - name: api
    <<: *default
    chart: own/api
    needs: [db, infra/cache, debug]
    values:
      - values/{{ .Environment.Name }}.yaml
      - values/more.yaml.gotmpl
    hooks: [{ events: [presync], command: echo }]
  - name: db
    <<: *default
    chart: stable/postgresql
    version: 12.10
    values:
      - { database: shop, password: '{{ requiredEnv "PASSWORD" }}', mode: 0644 }
  - name: cache
    namespace: infra
    chart: own/redis
    set: [{ name: replicas, value: "2" }, { name: tag, value: 7.10 }, { name: home, value: "\${HOME}" }]
    setString: [{ name: debug, value: true }]
{{ if eq .Environment.Name "staging" }}
  - { name: debug, chart: own/debug }
{{ end }}
`;
const from = (text) => planned({ 'helmfile.yaml': text, 'values/staging.yaml': '', 'values/production.yaml': '' });

it("a helmfile's releases, needs and values are carried over, and the rest is listed", async () => {
  const { repo, files, notes } = await from(HELMFILE);
  await repo.write(files);
  const projects = await loadProjects({ config: repo.path('ship.yaml'), environment: 'production' });
  const named = Object.fromEntries(
    projects.map(({ entry, environment }) => [entry.name, { ...entry, ...environment }]),
  );
  expect(named).toMatchObject({
    api: {
      needs: ['db', 'cache'],
      namespace: 'shop',
      context: 'production',
      confirm: true,
      delivery: 'helm',
      manifests: [{ values: ['values/production.yaml'] }],
    },
    db: {
      manifests: [
        {
          chart: { repository: 'https://charts.example.com', name: 'postgresql', version: '12.10' },
          values: ['ship-values/db.yaml'],
        },
      ],
    },
    cache: { namespace: 'infra', manifests: [{ set: { replicas: 2, tag: '7.10', home: '${HOME}', debug: 'true' } }] },
  });
  expect(parse(files['ship-values/db.yaml'])).toEqual({ database: 'shop', mode: 0o644 });
  expect(notes.flatMap((note) => note.split('Not carried over: ')[1] ?? [])).toEqual([
    'the template at helmfile.yaml:30, and all inside it',
    'environments.staging.values',
    'api: hooks',
    'api: the values values/more.yaml.gotmpl, a template',
    'db: the value password, a template',
    'api: that it needs debug',
  ]);
});

it('gives the same with CRLF and a BOM', async () => {
  const [plain, saved] = [await from(HELMFILE), await from(`\ufeff${HELMFILE.replaceAll('\n', '\r\n')}`)];
  expect(saved.files['ship.yaml']).toBe(plain.files['ship.yaml']);
});

it('is refused where no release is plain YAML', async () => {
  await expect(from('releases:\n{{ range .Values.all }}\n  - name: {{ . }}\n{{ end }}\n')).rejects.toThrow(
    'helmfile.yaml:2',
  );
});

it('is refused where a part is not YAML, as that may name the clusters', async () => {
  await expect(from(HELMFILE.replace('  production:', '\tproduction:'))).rejects.toThrow(/Tabs.* line 3/);
});

it('keeps the releases around any blocks of templates, and none inside', () => {
  const name = fc.stringMatching(/^r[a-z]{1,6}$/);
  const parts = fc.array(
    fc.record({
      name,
      depth: fc.nat(2),
      block: fc.constantFrom('if .A', 'range .B', 'with .C'),
      trim: fc.constantFrom('', '-'),
    }),
  );
  fc.assert(
    fc.property(parts, (all) => {
      const text = all.map(
        ({ name, depth, block, trim }) =>
          `{{${trim} ${block} }}\n`.repeat(depth) + stringify([{ name }]) + `{{ end ${trim}}}\n`.repeat(depth),
      );
      const lost = [];
      const { releases } = parsePlain(`releases:\n- name: first\n${text.join('')}`, 'helmfile.yaml', (what) =>
        lost.push(what),
      );
      const plain = all.filter(({ depth }) => depth === 0).map(({ name }) => ({ name }));
      expect([releases, lost.length]).toEqual([[{ name: 'first' }, ...plain], all.length - plain.length]);
    }),
    { seed: 1 },
  );
});
