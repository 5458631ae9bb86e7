// browse.js CHROMIUM SCENARIO ADDRESS: uses the dashboard, and prints what it saw as JSON.
import { chromium } from 'playwright-core';

const [executablePath, scenario, address] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1366, height: 900 } });
const errors = [];
page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
page.on('pageerror', (error) => errors.push(String(error)));
page.setDefaultTimeout(120000);

const click = (name) => page.getByRole('button', { name, exact: true }).click();
const open = (name) => page.getByRole('link', { name, exact: true }).click();
const cells = (table, column = 'name') =>
  page.locator(`table[aria-label="${table}"] td.${column}`).allTextContents();
const state = (key) => new URLSearchParams(new URL(page.url()).hash.slice(1)).get(key);
const headlines = () =>
  page.$$eval('.headline', (all) =>
    Object.fromEntries(all.map(({ dataset }) => [dataset.key, Number(dataset.value)])),
  );

async function dragAcrossCharts() {
  const { x, y, width } = await page.locator('.overlay').boundingBox();
  await page.mouse.move(x + width * 0.3, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.8, y + 20, { steps: 3 });
  await page.mouse.up();
}

async function views() {
  const seen = { headlines: await headlines() };
  await dragAcrossCharts();
  Object.assign(seen, { from: state('from'), to: state('to'), ranged: await headlines() });
  await page.locator('.chip').click();

  await page.keyboard.press('2');
  await page.keyboard.press('/');
  await page.keyboard.type('store_upd');
  await page.getByRole('cell', { name: 'store_update' }).click();
  seen.callers = await cells('callers');
  await click('Focus');
  await page.getByRole('checkbox').check();
  await page.getByRole('application').focus();
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await page.reload();
  seen.zoomed = await page.getByRole('button', { name: 'Reset zoom' }).isEnabled();
  await page.getByRole('searchbox').fill('');
  await open('Overview');
  await page.locator('.headline').first().waitFor();
  seen.focusedAllocs = (await headlines()).allocs;
  await page.locator('.chip').click();

  await open('Locks');
  await page.getByRole('cell', { name: 'ledger_lock' }).click();
  seen.pair = [
    (await cells('Waiters against holders'))[0],
    (await cells('Waiters against holders', 'holder'))[0],
  ];
  await open('Comparison');
  await page.getByRole('table', { name: 'Changes' }).waitFor();
  seen.changed = await cells('Changes');
  await page.getByLabel('Compare').selectOption('points');
  await open('Info');
  await page.getByText('Data quality').waitFor();
  seen.info = await page.locator('main').innerText();
  seen.images = await page.locator('img').count();
  await click('Switch theme');
  seen.theme = await page.locator('html').getAttribute('data-theme');
  return seen;
}

async function sites() {
  await page.locator('.chip').waitFor();
  return { sites: await cells('Top sites by bytes') };
}

async function locks() {
  await page.locator('table[aria-label="Locks"]').waitFor();
  const columns = ['name', 'wait_p95_ns', 'hold_ns'].map((key) => cells('Locks', key));
  return { first: (await Promise.all(columns)).map(([cell]) => cell) };
}

async function memory() {
  await page.locator('.legend span').first().waitFor();
  return {
    legend: await page.locator('.legend span').allTextContents(),
    account: await page.locator('[data-key=memory]').textContent(),
    sites: await cells('Top sites by mapped in RAM'),
  };
}

async function live() {
  const command = async (name) => {
    await click(name);
    await page.getByText(`${name.toLowerCase()}: `).waitFor();
  };
  await page.locator('.status[data-state=paused]').waitFor();
  await command('Start');
  await page.locator('.status[data-state=recording]').waitFor();
  await page.getByPlaceholder('Name').fill('load');
  for (const name of ['Mark', 'Snapshot', 'Trim', 'Stop']) await command(name);
  await page.getByPlaceholder('Note').fill('half-typ');
  await page.waitForResponse(/\/data/);
  await page.waitForResponse(/\/data/);
  const typed = await page.getByPlaceholder('Note').inputValue();
  await click('Save note');
  await page.getByText('Saved.').waitFor();
  await click('Pin');
  await page.getByRole('button', { name: 'Unpin' }).waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), open('Download')]);
  return { typed, download: (await download.failure()) ?? download.suggestedFilename() };
}

try {
  await page.goto(address);
  console.log(
    JSON.stringify({ ...(await { views, sites, locks, memory, live }[scenario]()), errors }),
  );
} finally {
  await browser.close();
}
