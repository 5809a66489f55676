// npm's `prepare` step: the build, and what `npm install -g <git URL>` needs before it.
//
// npm installs a clone's dependencies with a second `npm install`, which inherits `--global` (npm/cli#8440).
// That one installs no build tools, and puts a link to the temporary clone where the package belongs.
// `bundleDependencies` in package.json is part of the remedy: npm unpacks a package that bundles anything before
// its other dependencies, so the second install cannot delete those while they are being written.
import { execSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const { npm_config_global: isGlobal, npm_package_name: name, _PACOTE_NO_PREPARE_: isClone } = process.env;

if (isGlobal && isClone) {
  const place = join(execSync('npm root --global', { encoding: 'utf8' }).trim(), name);
  if (existsSync(place) && lstatSync(place).isSymbolicLink() && realpathSync(place) === realpathSync('.')) {
    unlinkSync(place);
    mkdirSync(place);
  }
}
if (!existsSync('node_modules')) execSync('npm ci --global=false --include=dev --ignore-scripts', { stdio: 'inherit' });
execSync('npm run build', { stdio: 'inherit' });
