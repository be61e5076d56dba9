import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { App, Duration } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Schedule } from 'aws-cdk-lib/aws-events';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Starload } from 'starload/cdk';
import { beforeAll, describe, expect, it } from 'vitest';
import { RetailStack } from '../../dist/infra/retail-stack.js';
import { shareConnections } from '../../infra/connections.ts';
import { MOST_STEPS } from '../../lib/run/queued/publisher.ts';
import { scratchFolder } from '../support/databases.ts';
import { newStack, secretArn } from './cloud/template.ts';

const MODEL = fileURLToPath(new URL('model.ts', import.meta.url));
const environment = { WAREHOUSE: 'shop', SOURCE: 'erp' };
const nagsOf = (scope) => new AwsSolutionsChecks().validateScope(scope).violations;

function modelFile(source, name = 'warehouse.ts') {
  const file = join(scratchFolder(), name);
  writeFileSync(file, source);
  return file;
}

function mistakesOf(propsOf) {
  const { stack, secret } = newStack();
  try {
    new Starload(stack, 'Starload', { warehouse: secret('warehouse'), ...propsOf(secret, stack) });
  } catch (error) {
    return error.mistakes.map(({ path, message }) => `${path}: ${message}`);
  }
}

describe('the retail app', () => {
  let app, template;
  const all = (type) => Object.values<any>(template.findResources(`AWS::${type}`));
  beforeAll(() => {
    app = new App({ outdir: scratchFolder() });
    template = Template.fromStack(new RetailStack(app, 'Retail'));
  });

  it('passes cdk-nag', () => {
    expect(nagsOf(app)).toEqual([]);
  });

  it('keeps its bucket, private and versioned', () => {
    expect(all('S3::Bucket')).toMatchObject([
      {
        DeletionPolicy: 'Retain',
        Properties: {
          VersioningConfiguration: { Status: 'Enabled' },
          PublicAccessBlockConfiguration: { RestrictPublicBuckets: true },
        },
      },
    ]);
  });

  it('has a way to each service, and none to the internet', () => {
    const endpoints = JSON.stringify(all('EC2::VPCEndpoint'));
    for (const service of ['s3', 'sqs', 'secretsmanager', 'states', 'events'])
      expect(endpoints).toContain(`.${service}"`);
    expect([...all('EC2::NatGateway'), ...all('EC2::InternetGateway')]).toEqual([]);
  });

  it('sends every alarm to one topic, and has a runbook for each', () => {
    const alarms = all('CloudWatch::Alarm').map(({ Properties }) => Properties);
    expect(new Set(alarms.map(({ AlarmActions }) => JSON.stringify(AlarmActions))).size).toBe(1);
    const runbook = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8');
    for (const { AlarmDescription } of alarms)
      expect(runbook).toContain(`### ${/See (\w+)/.exec(AlarmDescription)[1]}\n`);
  });

  it('has an alarm on each queue that needs no function to run', () => {
    const watching = all('CloudWatch::Alarm')
      .map((alarm) => JSON.stringify(alarm))
      .filter((alarm) => alarm.includes('ApproximateAgeOfOldestMessage'));
    expect(watching).toEqual([expect.stringContaining('PlansQueue'), expect.stringContaining('FilesQueue')]);
  });

  it('has each output that the runbook names', () => {
    const named = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8').match(/Starload[A-Z]\w+/g);
    expect(Object.keys(template.findOutputs('*'))).toEqual(expect.arrayContaining(named));
  });

  it("logs its publisher outside the account's shared policy", () => {
    const names = all('Logs::LogGroup').flatMap(({ Properties }) => Properties.LogGroupName ?? []);
    expect(names).toEqual([expect.stringMatching(/^\/aws\/vendedlogs\/states\/[\w-]+$/)]);
  });

  it("stays under Step Functions' 25,000 events, even if every step takes all its retries", () => {
    const definition = JSON.stringify(all('StepFunctions::StateMachine')[0].Properties.DefinitionString);
    const tries = 1 + Number(/MaxAttempts\\":(\d+)/.exec(definition)[1]);
    const [perTry, enteringAndLeaving] = [3, 6];
    expect((MOST_STEPS + 1) * (tries * perTry + enteringAndLeaving)).toBeLessThan(25_000);
  });

  it('bundles no embedded database and no compiler', () => {
    const asset = join(
      app.outdir,
      readdirSync(app.outdir).find((name) => name.startsWith('starload-bundle')),
    );
    const modules = readdirSync(asset).filter((name) => name.endsWith('.mjs'));
    const tainted = modules.filter((name) =>
      /pglite|fs-native-extensions|jiti/i.test(readFileSync(join(asset, name), 'utf8')),
    );
    expect(modules).toContain('index.mjs');
    expect(tainted).toEqual([]);
  });

  it('uses an existing database', () => {
    const stack = new RetailStack(new App({ outdir: scratchFolder() }), 'Retail', {
      secretArn: secretArn('warehouse'),
    });
    expect(stack.node.children.map(({ node }) => node.id)).toEqual(['Secret', 'Starload']);
  });
});

describe('the construct', () => {
  it('passes cdk-nag with table feeds and an existing bucket', () => {
    const { app, stack, secret } = newStack();
    const bucket = Bucket.fromBucketName(stack, 'Inbox', 'inbox');
    new Starload(stack, 'Starload', {
      model: MODEL,
      warehouse: secret('warehouse'),
      sources: { erp: secret('erp') },
      bucket,
      environment,
    });
    Template.fromStack(stack).hasResourceProperties('Custom::S3BucketNotifications', { Managed: false });
    expect(nagsOf(app)).toEqual([]);
  });

  it('lists every mistake in its props', () => {
    const mistakes = mistakesOf((secret, stack) => ({
      model: MODEL,
      environment,
      sources: { crm: { secret: secret('crm'), ca: 'nowhere.pem' } },
      bucket: new Bucket(stack, 'Inbox'),
      triggers: [{}, { schedule: Schedule.rate(Duration.hours(1)), feeds: ['refunds'] }],
      maxConnections: 6,
      securityGroups: [],
      notify: [{ email: 'a@example.com, b@example.com', feeds: ['refunds'] }],
    }));
    expect(mistakes.map((mistake) => mistake.split(':')[0])).toEqual([
      'sources.crm.ca',
      'sources.crm',
      'sources.erp',
      'triggers[0]',
      'triggers[1].feeds',
      'securityGroups',
      'securityGroups',
      'notify[0].email',
      'notify[0].feeds',
      'bucket',
      'maxConnections',
    ]);
  });

  it("lists the model's mistakes with them", () => {
    const model = modelFile(`export default { name: 'shop', timeZone: 'Mars', feeds: {} };`);
    expect(mistakesOf(() => ({ model, warehouse: 'postgres://loader:hunter2@db/shop' }))).toEqual([
      expect.stringMatching(/^model.timeZone: /),
      expect.stringMatching(/^model.feeds: /),
      'warehouse: must be a Secrets Manager secret, or { secret, database }.',
    ]);
  });

  it.each([
    ['is not there', () => 'nowhere.ts', /none at nowhere.ts/],
    ['has a syntax error', () => modelFile('\nexport default {;'), /warehouse.ts:2: /],
    ['exports nothing', () => modelFile('export const model = {};'), /"default"/],
    [
      'reads a file that is not bundled',
      () => modelFile(`import fs from 'node:fs'; export default fs.readFileSync('package.json');`),
      /once it is bundled: ENOENT/,
    ],
  ])('refuses a model that %s', (_what, model, words) => {
    expect(mistakesOf(() => ({ model: model() }))).toEqual([expect.stringMatching(words)]);
  });

  it('shares out exactly its cap on connections', () => {
    for (const kinds of [
      { files: true, tables: true },
      { files: true, tables: false },
      { files: false, tables: true },
    ]) {
      for (let cap = 7; cap < 40; cap++) {
        const { publish, plan, file, range } = shareConnections(cap, kinds);
        expect(publish + plan + file + range).toBe(cap);
        expect(publish).toBeGreaterThanOrEqual(Math.max(1, cap / 3 - 2));
        expect(Math.min(plan, file, kinds.tables ? range : 2)).toBe(2);
      }
    }
  });
});
