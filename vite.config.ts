import { defineConfig } from 'vite';

export default defineConfig({
  root: 'src/inspector',
  base: '/ui/',
  // The content security policy allows no data: address.
  build: { outDir: '../../dist/inspector', emptyOutDir: true, assetsInlineLimit: 0 },
});
