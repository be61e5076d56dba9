import type { Value } from '../model/column-type.ts';

/** Rows as objects. A column with no name, or with the name of an earlier one, is numbered, so that none is lost. */
export function asObjects<Row>(columns: readonly string[], rows: readonly (readonly Value[])[]): Row[] {
  const names: string[] = [];
  for (const [place, column] of columns.entries()) {
    const base = column || `column${place + 1}`;
    let name = base;
    for (let n = 2; names.includes(name) || (name !== column && columns.includes(name)); n++) name = `${base}_${n}`;
    names.push(name);
  }
  // Copying one object is several times as quick as building each, and keeps a column called `__proto__` a column.
  const blank: Record<string, Value | undefined> = Object.fromEntries(names.map((name) => [name, null]));
  return rows.map((row) => {
    const object = { ...blank };
    for (let place = 0; place < names.length; place++) object[names[place]!] = row[place];
    return object as Row;
  });
}
