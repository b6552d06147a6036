import { isRecord, type Path } from '../../system/data.js';
import type { KubeObject } from './object.js';
import { parseQuantity } from './quantity.js';

/** A place in an object that nothing has validated. A value of the wrong type reads as absent. */
export class Field {
  private constructor(
    readonly object: KubeObject,
    readonly value: unknown,
    /** Its key or index in its parent. */
    readonly key: string | number = '',
    private readonly parent?: Field,
  ) {}

  static of(object: KubeObject): Field {
    return new Field(object, object);
  }

  at(...path: Path): Field {
    let field: Field = this;
    for (const step of path) {
      const { value } = field;
      const has = typeof value === 'object' && value !== null && Object.hasOwn(value, step);
      field = new Field(this.object, has ? Reflect.get(value, step) : undefined, step, field);
    }
    return field;
  }

  get path(): Path {
    return this.parent ? [...this.parent.path, this.key] : [];
  }

  get present(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  /** Empty text is absent, as it is to Kubernetes. */
  get text(): string | undefined {
    return typeof this.value === 'string' && this.value ? this.value : undefined;
  }

  get number(): number | undefined {
    return typeof this.value === 'number' ? this.value : undefined;
  }

  get quantity(): number | undefined {
    return parseQuantity(this.value);
  }

  /** Of a list. */
  get items(): Field[] {
    return Array.isArray(this.value) ? this.value.map((item, index) => new Field(this.object, item, index, this)) : [];
  }

  /** Of a map. */
  get members(): Field[] {
    if (!isRecord(this.value)) return [];
    return Object.entries(this.value).map(([key, item]) => new Field(this.object, item, key, this));
  }
}
