export type Importer = (url: string) => Promise<Record<string, unknown>>;

/** Loads a user's module. The bundled program is a script, which cannot import, so the launcher lends its own import(). */
export const modules: { load: Importer } = { load: (url) => import(url) };
