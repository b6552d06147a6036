import pLimit from 'p-limit';
import { Connections } from '../operations/connections.js';
import type { Control, Performed } from '../operations/perform.js';
import { destinationOf, effectsOf } from '../operations/preview/effects.js';
import type { Restarted } from '../operations/restart/restart.js';
import { colorsFor } from '../report/layout.js';
import { itemsOf, type Outline, outlineText } from '../report/outline.js';
import { destinationLines, questionOutline } from '../report/question.js';
import { located } from '../report/wording.js';
import { distinct } from '../system/data.js';
import { AT_ONCE } from './selection.js';
import type { Settings } from './setting.js';

/** What `work` would deploy, as text for the terminal. */
export const describeDeploy = (work: (control: Control) => Promise<Performed[]>) =>
  fromDryRun(async (control, warnings) => {
    const planned = (await work(control)).flatMap(({ result, request }) => (request ? { result, request } : []));
    return questionOutline(await pLimit(AT_ONCE).map(planned, effectsOf), distinct(warnings).sort());
  });

export const describeRestart = (settings: Settings, work: (control: Control) => Promise<{ result: Restarted }>) =>
  fromDryRun(async (control) => {
    const { environment, workloads, failure } = (await work(control)).result;
    const { connections } = control;
    const destinations = await Promise.all(settings.map((setting) => destinationOf({ ...setting, connections })));
    return {
      ...{
        verdict: `Restart in ${environment}`,
        bad: Boolean(failure),
        lead: destinationLines(destinations),
        links: [],
      },
      sections: [
        { title: 'The dry run failed', items: itemsOf(failure && [located(failure)]) },
        { title: 'Restarts', items: itemsOf(workloads) },
      ],
    };
  });

function fromDryRun(outlineOf: (control: Control, warnings: string[]) => Promise<Outline>) {
  return async (signal: AbortSignal): Promise<string> => {
    // The real run must find nothing that was read before the answer.
    const connections = new Connections();
    const warnings: string[] = [];
    const emit: Control['emit'] = (event) => void (event.type === 'warning' && warnings.push(event.text));
    try {
      const outline = await outlineOf({ dryRun: true, undo: false, signal, emit, connections }, warnings);
      return outlineText(outline, colorsFor(process.stderr), process.stderr.columns);
    } finally {
      connections.close();
    }
  };
}
