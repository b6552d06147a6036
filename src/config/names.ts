/** A DNS label, as a namespace must be. */
export const NAME_PATTERN = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
export const NAME_REMEDY = 'Use up to 63 lower-case letters, digits and hyphens, with no hyphen at either end.';
