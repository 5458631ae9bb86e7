// browse.js BROWSER PATH: a browser for browser.py. Each line of input is a JSON list of an action
// and its arguments, and is answered with a line of JSON.
import { createInterface } from 'node:readline';
import playwright from 'playwright-core';

const [kind, executablePath] = process.argv.slice(2);
// Playwright's own Firefox is patched. This drives an ordinary one, by WebDriver BiDi.
const browser = await (kind === 'firefox'
  ? playwright._bidiFirefox.launch({ executablePath, channel: 'moz-firefox' })
  : playwright.chromium.launch({ executablePath }));
let page;
let errors = [];
let held = Promise.resolve();
let release = () => {};

const first = (selector) => page.locator(selector).filter({ visible: true }).first();

const actions = {
  async open(address) {
    await page?.close();
    release();
    page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
    page.setDefaultTimeout(120000);
    page.on('pageerror', (error) => errors.push(error.stack));
    page.on('console', (message) => {
      // Refused requests are the page's to explain.
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        errors.push(message.text());
    });
    // What is drawn on a canvas cannot be read back.
    await page.addInitScript(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.drawn = [];
      CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        window.drawn.push(text);
        fillText.call(this, text, ...rest);
      };
    });
    await page.goto(address);
  },
  /** Answers to requests for data wait until `letGo`. */
  async holdData() {
    held = new Promise((resolve) => (release = resolve));
    await page.route('**/data?*', (route) => held.then(() => route.continue()).catch(() => {}));
  },
  letGo: () => release(),
  refuse: (path) =>
    page.route(`**${path}?*`, (route) => route.fulfill({ status: 409, body: 'refused' })),
  awaitAnswer: async (path) =>
    void (await page.waitForResponse((answer) => answer.url().includes(path))),
  click: (selector) => first(selector).click(),
  fill: (selector, text) => first(selector).fill(text),
  focus: (selector) => first(selector).focus(),
  choose: (selector, value) => first(selector).selectOption(value),
  press: (key) => page.keyboard.press(key),
  wait: (selector) => first(selector).waitFor(),
  evaluate: (script) => page.evaluate(script),
  async drag(selector, from, to) {
    const { x, y, width } = await first(selector).boundingBox();
    await page.mouse.move(x + width * from, y + 60);
    await page.mouse.down();
    await page.mouse.move(x + width * to, y + 60, { steps: 3 });
    await page.mouse.up();
    await page.mouse.move(0, 0);
  },
  async download(selector) {
    const [file] = await Promise.all([page.waitForEvent('download'), first(selector).click()]);
    return (await file.failure()) ?? file.suggestedFilename();
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [action, ...values] = JSON.parse(line);
  const value = await Promise.resolve(actions[action](...values)).catch(
    (error) => void errors.push(String(error)),
  );
  console.log(JSON.stringify({ value, errors }));
  errors = [];
}
await browser.close();
