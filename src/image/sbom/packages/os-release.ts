import { textReader } from './reader.js';

export const osRelease = textReader(/^(etc|usr\/lib)\/os-release$/, (text) => {
  const field = (name: string) => new RegExp(`^${name}=["']?([^"'\\s]+)`, 'm').exec(text)?.[1];
  const id = field('ID');
  return id ? { distribution: { id, version: field('VERSION_ID') } } : {};
});
