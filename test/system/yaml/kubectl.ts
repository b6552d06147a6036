import { execa } from 'execa';

/** The objects that kubectl reads from `input`, without a cluster. */
export async function kubectlReads(input: string, ...files: string[]) {
  const sources = (files.length > 0 ? files : ['-']).map((file) => `--filename=${file}`);
  const args = ['patch', '--local', '--type=json', '--patch=[]', '--output=json', '--recursive', ...sources];
  const { stdout } = await execa('kubectl', args, { input });
  return JSON.parse(`[${stdout.replaceAll('\n}\n{', '\n},{')}]`);
}
