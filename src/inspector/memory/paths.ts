import { linkTo } from '../common/route.js';

export const folderPath = (owner: string): string => `/memory/${encodeURIComponent(owner)}`;
export const pagePath = (owner: string, path: string, part = 'page'): string =>
  `${folderPath(owner)}/${part}?path=${encodeURIComponent(path)}`;
export const pageLink = (owner: string, path: string): string => linkTo('memory', owner, 'pages', path);
