/** Servers that pull models from a registry list `tiny` as `tiny:latest`, and take either in any letter case. */
export function plainName(model: string): string {
  return model.toLowerCase().replace(/:latest$/, '');
}

export function sameModel(one: string, other: string): boolean {
  return plainName(one) === plainName(other);
}
