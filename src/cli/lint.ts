import { dirname, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import pLimit from 'p-limit';
import { loadSettings } from '../config/load.js';
import type { Project } from '../config/project.js';
import { failureOfFindings } from '../lint/finding.js';
import { lintSettings } from '../lint/inspect.js';
import { lintFiles, releaseOf, releasesIn } from '../lint/lint-files.js';
import { RULES } from '../lint/rules/list.js';
import { variablesOf } from '../manifests/input.js';
import { readSecrets } from '../manifests/supplied-secrets.js';
import type { Result } from '../operations/result.js';
import { findingsMarkdown, findingsText, rulesText } from '../report/findings.js';
import { annotations, pathFrom } from '../report/github-actions.js';
import { jsonText } from '../report/json.js';
import { colorsFor } from '../report/layout.js';
import { type SarifRun, sarifText } from '../report/sarif.js';
import { failureOf } from '../system/errors.js';
import { folderWith, version } from '../system/paths.js';
import { redactVariables } from '../system/redact.js';
import type { Flags } from './flags.js';
import { printWarnings } from './output.js';
import { loadAll } from './setting.js';

type LintFlags = Flags & { env?: string; notes?: boolean; rules?: boolean };

export async function lintCommand(paths: string[], flags: LintFlags): Promise<number> {
  const { output = 'text' } = flags;
  if (flags.rules) {
    const rules = RULES.map(({ name, severity, summary }) => ({ name, severity, summary }));
    process.stdout.write(
      output === 'json' ? jsonText({ outcome: 'done', rules }) : rulesText(rules, process.stdout.columns),
    );
    return 0;
  }
  const { dir, environment, ...linted } = await lint(paths, flags).catch((error: unknown) => {
    if (output === 'sarif') process.stdout.write(sarif({ findings: [], failure: failureOf(error) }, process.cwd()));
    throw error;
  });
  const failure = failureOfFindings(linted.findings);
  const result: Result = {
    ...{ outcome: failure ? 'failed' : 'done', environment, images: [], steps: [], urls: [], changes: [] },
    ...linted,
    failure,
  };
  const formats = {
    text: () => findingsText(linted, colorsFor(process.stdout), process.stdout.columns),
    markdown: () => findingsMarkdown(linted),
    json: () => jsonText(result),
    sarif: () => sarif(linted, dir),
  };
  process.stdout.write(formats[output]());
  // Whoever reads the job's log still learns why it failed.
  if (failure && output !== 'text') {
    const errors = linted.findings.filter(({ severity }) => severity === 'error');
    process.stderr.write(
      findingsText({ ...linted, findings: errors }, colorsFor(process.stderr), process.stderr.columns),
    );
  }
  if (process.env.GITHUB_ACTIONS === 'true')
    process.stderr.write(annotations({ ...result, failure: undefined }, placer(dir)));
  return failure ? 1 : 0;
}

async function lint(paths: string[], flags: LintFlags) {
  redactVariables(process.env);
  const isOwn = paths.length === 0;
  const settings =
    isOwn || flags.env !== undefined ? await loadAll(flags.env, flags, ['manifests', 'variables', 'lint']) : [];
  const [first] = settings.map(({ project }) => project);
  if (!isOwn || !first?.entry) return lintOne(paths, first, flags);

  const dir = dirname(first.entry.project.file);
  const each = await pLimit(16).map(settings, ({ project }) => lintOne(paths, project, flags));
  const findings = each.flatMap((one) =>
    one.findings.map((finding) => ({
      ...finding,
      file: finding.file && relative(dir, resolve(one.dir, finding.file)),
    })),
  );
  return {
    ...{ dir, environment: first.environment.name },
    // Clusters mostly share their files.
    findings: [...new Map(findings.map((finding) => [JSON.stringify(finding), finding])).values()],
    objects: each.reduce((sum, { objects }) => sum + objects, 0),
  };
}

async function lintOne(paths: string[], project: Project | undefined, flags: LintFlags) {
  const settings = project ?? (await loadSettings(flags.config));
  const own = paths.length === 0 ? project : undefined;
  const dir = own?.dir ?? process.cwd();
  const namespace = flags.namespace ?? project?.environment.namespace ?? 'default';
  const warn = (text: string) => printWarnings([text]);
  const linted = await lintFiles(own ? [releaseOf(own)] : releasesIn(paths, dir), {
    ...(settings && (await lintSettings(settings))),
    dir,
    images: settings?.images,
    insecureRegistries: settings?.insecureRegistries,
    namespace,
    warn,
    variables: project && variablesOf(project.environment),
    secrets: own && (await readSecrets(own, { namespace, runs: false, lacking: warn })),
    release: project?.environment.release ?? settings?.name ?? 'release',
    notes: flags.notes || flags.verbose,
  });
  return { ...linted, dir, environment: project?.environment.name };
}

function sarif(run: Pick<SarifRun, 'findings' | 'failure'>, dir: string): string {
  const place = placer(dir);
  const uriOf = (file: string) =>
    place(file)?.split('/').map(encodeURIComponent).join('/') || pathToFileURL(resolve(dir, file)).href;
  return sarifText({ ...run, version: version(), rules: RULES, uriOf });
}

/** Paths start at the repository's root or, outside one, at `dir`. */
function placer(dir: string) {
  const root = folderWith(dir, '.git') ?? dir;
  return (file: string) => pathFrom(root, dir, file);
}
