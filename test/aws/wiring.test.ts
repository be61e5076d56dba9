// One stack with every prop that brings in something of the user's own.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { Template } from 'aws-cdk-lib/assertions';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Schedule } from 'aws-cdk-lib/aws-events';
import { User } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Starload } from 'starload/cdk';
import { beforeAll, expect, it } from 'vitest';
import { scratchFolder } from '../support/databases.ts';
import { matchesPattern } from './cloud/matching.ts';
import { newStack, resolved } from './cloud/template.ts';

const PARTIAL = 'arn:aws:secretsmanager:eu-west-1:111111111111:secret:warehouse-login';
const TOPIC = 'arn:aws:sns:us-east-1:000000000000:on-call';
const MODEL = `export default {
  name: 'shop',
  timeZone: 'Europe/Madrid',
  feeds: { Sales: { files: 'sales/*.{csv,xlsx}', columns: { amount: 'int' } } },
  facts: { sales: { feed: 'Sales', reupload: 'append', columns: ['amount'] } },
};`;

let starload, template, sender;
const statementsOf = (policy) => policy.PolicyDocument.Statement;
const policyOf = (name) => statementsOf(template.all('IAM::Policy').find(({ id }) => id.startsWith(name)));

beforeAll(() => {
  const [model, ca] = ['warehouse.ts', 'ca.pem'].map((name) => join(scratchFolder(), name));
  writeFileSync(model, MODEL);
  writeFileSync(ca, rootCertificates[0]);
  const { stack } = newStack();
  const encryptionKey = Key.fromKeyArn(stack, 'Key', 'arn:aws:kms:eu-west-1:111111111111:key/1');
  const schedule = Schedule.cron({ hour: '2', minute: '0' });
  starload = new Starload(stack, 'Starload', {
    model,
    warehouse: {
      secret: Secret.fromSecretAttributes(stack, 'Secret', { secretPartialArn: PARTIAL, encryptionKey }),
      ca,
    },
    vpc: Vpc.fromVpcAttributes(stack, 'Vpc', {
      vpcId: 'vpc-1',
      availabilityZones: ['a'],
      privateSubnetIds: ['subnet-1'],
    }),
    securityGroups: [SecurityGroup.fromSecurityGroupId(stack, 'Group', 'sg-0123abcd')],
    alarmTopic: Topic.fromTopicArn(stack, 'Topic', TOPIC),
    triggers: [
      { schedule },
      { schedule, timeZone: 'UTC' },
      ...Array.from({ length: 30 }, (_, n) => ({ eventPattern: { source: [`system${n}`] } })),
    ],
  });
  sender = new User(stack, 'Sender');
  starload.grantUpload(sender, 'sales');
  starload.grantStartLoad(sender);
  template = resolved(stack);
});

it('may decrypt its secret, and keeps the whole of a partial ARN', () => {
  for (const name of ['Plan', 'StageFile', 'Publish', 'Deploy']) {
    expect(policyOf(`Starload${name}Role`).find(({ Action }) => Action === 'kms:Decrypt').Condition.StringLike).toEqual(
      {
        'kms:ViaService': 'secretsmanager.*.amazonaws.com',
        'kms:EncryptionContext:SecretARN': [`${PARTIAL}-??????`],
      },
    );
  }
  const plan = template.all('Lambda::Function').find(({ Handler }) => Handler === 'index.plan');
  const { warehouse } = JSON.parse(plan.Environment.Variables.STARLOAD_SETTINGS);
  expect(warehouse).toMatchObject({ secret: PARTIAL, isPartial: true });
  expect(readFileSync(join(template.codeOf(plan), warehouse.ca), 'utf8')).toBe(rootCertificates[0]);
});

it('uses the given security group and alarm topic', () => {
  const groups = template.all('Lambda::Function').flatMap(({ VpcConfig }) => VpcConfig?.SecurityGroupIds ?? []);
  expect(groups).toEqual(['sg-0123abcd', 'sg-0123abcd', 'sg-0123abcd', 'sg-0123abcd']);
  expect(template.all('EC2::SecurityGroup')).toEqual([]);
  expect(new Set(template.all('CloudWatch::Alarm').flatMap(({ AlarmActions }) => AlarmActions))).toEqual(
    new Set([TOPIC]),
  );
});

it("runs a cron schedule in the model's zone, unless it names another", () => {
  const [schedule, ...others] = template.all('Scheduler::Schedule');
  expect(others).toEqual([]);
  expect(schedule).toMatchObject({
    ScheduleExpressionTimezone: 'Europe/Madrid',
    Target: { Arn: template.output('PlanQueueArn') },
  });
  expect(JSON.parse(schedule.Target.Input)).toEqual({ startedBy: 'trigger 1, cron(0 2 * * ? *)' });
  expect(policyOf(schedule.Target.RoleArn.slice(0, 12))).toContainEqual(
    expect.objectContaining({ Resource: schedule.Target.Arn }),
  );
  expect(template.all('Events::Rule').find(({ id }) => id.includes('Trigger2')).ScheduleExpression).toBe(
    schedule.ScheduleExpression,
  );
});

it("adds no statement to a queue's policy for a trigger", () => {
  expect(template.all('SQS::QueuePolicy').map((policy) => statementsOf(policy).length)).toEqual([2, 2, 2, 2]);
});

it("grants one feed's uploads, and the start function alone", () => {
  const inbox = `arn:aws:s3:::${template.output('BucketName')}`;
  const start = template.all('Lambda::Function').find(({ Handler }) => Handler === 'index.start').Arn;
  expect(policyOf('Sender')).toMatchObject([
    {
      Action: ['s3:PutObject', 's3:AbortMultipartUpload'],
      Resource: [`${inbox}/sales/*.csv`, `${inbox}/sales/*.xlsx`],
    },
    { Action: 'lambda:InvokeFunction', Resource: [`${start}:$LATEST`, start] },
  ]);
  expect(() => starload.grantUpload(sender, 'refunds')).toThrow('no feed of files named "refunds"');
});

it("does not match another stack's events", () => {
  const { detail } = starload.loadedPattern;
  const from = (stack) => matchesPattern(detail, { warehouse: 'shop', state: 'loaded', stack });
  expect(from(detail.stack[0])).toBe(true);
  expect(detail.stack[0]).toMatch(/^Test-Starload/);
  expect(from(detail.stack[0].replace('Test', 'Production'))).toBe(false);
});

it('keeps the ids of all that holds data, since a new id would replace it', () => {
  const kept = ['S3::Bucket', 'SQS::Queue', 'StepFunctions::StateMachine'].flatMap((type) => template.all(type));
  expect(kept.map(({ id }) => id)).toEqual(
    expect.arrayContaining([
      'StarloadBucket3A1341CE',
      'StarloadPlansDeadLettersD80B54A8',
      'StarloadPlansQueue8754C528',
      'StarloadFilesDeadLetters7E6A22BA',
      'StarloadFilesQueueA6C9B2AA',
      'StarloadPublisherStateMachine6124B5E2',
    ]),
  );
});

it("retains the bucket's policy with the bucket", () => {
  Template.fromStack(starload.node.scope).hasResource('AWS::S3::BucketPolicy', { DeletionPolicy: 'Retain' });
});
