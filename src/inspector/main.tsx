import { render } from 'preact';
import { App } from './app.js';
import './styles/base.css';
import './styles/controls.css';
import './styles/overlays.css';
import './styles/layout.css';
import './styles/tables.css';
import './styles/narrow.css';
import './styles/gauges.css';
import './styles/session.css';
import './styles/reading.css';
import './styles/memory.css';

render(<App />, document.body);
