import { describe, expect, it } from 'vitest';
import { runProgram } from '../../src/system/process.js';

const node = (script, ...args) => [process.execPath, '-e', script, ...args];

describe('running a program', () => {
  it('passes arguments as text', async () => {
    expect(await runProgram(node('process.stdout.write(process.argv[1])', '$(id); `id` *'))).toBe('$(id); `id` *');
  });

  it('fails with its last lines, and without its arguments', async () => {
    const error = await runProgram(node('console.error("why"); process.exit(7)', 'hunter2')).catch((thrown) => thrown);
    expect(error.failure).toMatchObject({ reason: 'CommandFailed', logs: ['why'] });
    expect(error.message).toMatch(/exited with code 7$/);
    expect(JSON.stringify(error.failure)).not.toContain('hunter2');
  });

  it('says when it is not installed', async () => {
    await expect(runProgram(['no-such-program-here'])).rejects.toMatchObject({ failure: { reason: 'ProgramMissing' } });
  });

  it('ends the whole process group', async () => {
    const stop = new AbortController();
    let grandchild;
    const onLine = (line) => {
      grandchild = Number(line);
      stop.abort(new Error('stopped'));
    };
    await expect(runProgram(['sh', '-c', 'sleep 60 & echo $!; wait'], { signal: stop.signal, onLine })).rejects.toThrow(
      'stopped',
    );
    const state = () => runProgram(['ps', '-o', 'stat=', '-p', String(grandchild)]).catch(() => 'gone');
    await expect.poll(state).toMatch(/gone|Z/);
  });
});
