import picocolors from 'picocolors';

export type Colors = ReturnType<typeof picocolors.createColors>;

export function colorsFor(stream: NodeJS.WriteStream, env = process.env): Colors {
  const forced = Boolean(env.FORCE_COLOR) && env.FORCE_COLOR !== '0';
  return picocolors.createColors(!env.NO_COLOR && (forced || (Boolean(stream.isTTY) && env.TERM !== 'dumb')));
}

export function colorDiff(text: string, colors: Colors): string {
  const paint = { '+': colors.green, '-': colors.red, '@': colors.cyan };
  return text.replace(/^([-+@]).*/gm, (line, mark: keyof typeof paint) => paint[mark](line));
}
