import { copyFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Duration, FileSystem, Names, Size, Stack, Stage, Token } from 'aws-cdk-lib';
import type { Alarm, Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import { Connections, type IConnectable, SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { EventBus, type EventPattern, type Rule } from 'aws-cdk-lib/aws-events';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import { Code, type Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { Schedule } from 'aws-cdk-lib/aws-scheduler';
import type { ITopic, Topic } from 'aws-cdk-lib/aws-sns';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { EVENT_SOURCE, type Settings } from '../functions/settings.ts';
import { ModelError } from '../lib/errors.ts';
import { bundleHandlers, bundleModel } from './bundle.ts';
import { checkProps } from './check-props.ts';
import { type Concurrency, DEFAULT_CONNECTIONS, shareConnections } from './connections.ts';
import { applyOnDeploy } from './deploy.ts';
import { adoptInbox, createInbox } from './inbox.ts';
import { Monitoring } from './monitoring.ts';
import { createHeldTopic, sendNotices } from './notices.ts';
import { kindsOf, type Outline } from './outline.ts';
import { allowOperating } from './operator.ts';
import { createOutputs } from './outputs.ts';
import { allowListing, allowReading, allowRemovingRejects, allowWritingRejects } from './permissions.ts';
import { secretOf, type StarloadProps } from './props.ts';
import { createPublisher } from './publisher.ts';
import { createOwnRules, createTrigger } from './rules.ts';
import { allowReadingSecrets, bundledName, ownSecretsOf, settingOf } from './secrets.ts';
import { uploadPatterns } from './upload-keys.ts';
import { WorkQueue } from './work-queue.ts';
import { createLogGroup, createWorker, type WorkerProps } from './worker.ts';

/** Small files share a transaction. */
const FILES_AT_ONCE = 10;
/** Room for the largest file that Starload reads. */
const FILE_DISK = Size.gibibytes(5);

/** Loads a warehouse from the files that are dropped in a bucket, and from tables when a trigger fires. */
export class Starload extends Construct implements IConnectable {
  readonly bucket: IBucket;
  /** There is a range queue, and a range function, only if the model has table feeds. */
  readonly queues: { readonly plan: WorkQueue; readonly file: WorkQueue; readonly range?: WorkQueue };
  readonly functions: {
    readonly plan: Lambda;
    readonly file: Lambda;
    readonly range?: Lambda;
    readonly publish: Lambda;
    readonly deploy: Lambda;
    readonly notify: Lambda;
    readonly start: Lambda;
  };
  readonly stateMachine: StateMachine;
  /** A cron schedule outside UTC is EventBridge Scheduler's. */
  readonly triggers: readonly (Rule | Schedule)[];
  /** Subscribe to it, or nobody hears an alarm. */
  readonly alarmTopic: ITopic;
  /** Gets a readable message for each held input, with its feed in the attribute `feed`. */
  readonly heldTopic: Topic;
  readonly alarms: readonly Alarm[];
  readonly dashboard: Dashboard;
  /** In a VPC, the functions' security group. Allow it into the databases. */
  readonly connections: Connections;
  /** Matches the event of a load that has ended with nothing held or failed. */
  readonly loadedPattern: EventPattern;
  readonly heldPattern: EventPattern;
  private readonly outline: Outline;

  constructor(scope: Construct, id: string, props: StarloadProps) {
    super(scope, id);
    const { outline, code, digest } = this.bundle(props);
    this.outline = outline;
    const kinds = kindsOf(outline.feeds);
    const { vpc, memorySize = 2048, eventBus = EventBus.fromEventBusName(this, 'Bus', 'default') } = props;
    const securityGroups = vpc && [
      ...(props.securityGroups ?? [
        new SecurityGroup(this, 'SecurityGroup', { vpc, description: 'The functions of Starload' }),
      ]),
    ];
    this.connections = new Connections({ securityGroups });
    this.heldTopic = createHeldTopic(this, props.notify ?? [], outline);
    this.bucket = props.bucket ? adoptInbox(props.bucket) : createInbox(this);
    const queues = (this.queues = {
      plan: new WorkQueue(this, 'Plans'),
      file: new WorkQueue(this, 'Files'),
      ...(kinds.tables && { range: new WorkQueue(this, 'Ranges') }),
    });

    const service = Names.uniqueResourceName(this, { maxLength: 200, separator: '-' });
    const shared: Settings = {
      stack: service,
      ownSecrets: ownSecretsOf(this),
      warehouse: settingOf(props.warehouse),
      bucket: this.bucket.bucketName,
      queues: {
        plan: queues.plan.queue.queueUrl,
        file: queues.file.queue.queueUrl,
        range: queues.range?.queue.queueUrl,
      },
    };
    const worker = (
      name: string,
      handler: WorkerProps['handler'],
      own: Partial<Settings>,
      sizes?: Partial<WorkerProps>,
    ): Lambda => {
      const settings = { ...shared, ...own };
      const created = createWorker(this, name, {
        ...props,
        code,
        securityGroups,
        handler,
        settings,
        memorySize,
        ...sizes,
      });
      allowReadingSecrets(created, [props.warehouse, ...Object.values((own.sources && props.sources) ?? {})]);
      if (own.stateMachine) this.stateMachine.grantStartExecution(created);
      return created;
    };
    // It needs no database. Outside the VPC, it needs no endpoint either.
    const messenger = (name: string, handler: WorkerProps['handler'], own?: Partial<Settings>): Lambda =>
      createWorker(this, name, {
        environment: props.environment,
        logRetention: props.logRetention,
        code,
        securityGroups: undefined,
        handler,
        settings: { ...shared, ...own },
        memorySize: 512,
      });
    const concurrency = shareConnections(props.maxConnections ?? DEFAULT_CONNECTIONS, kinds);
    const publish = worker(
      'Publish',
      'publish',
      { eventBus: eventBus.eventBusArn, connections: concurrency.publish },
      { memorySize: 1024 },
    );
    // Under any other prefix, the group would take room in a small policy that the whole account shares.
    const publisherLogs = createLogGroup(
      this,
      'PublisherLogs',
      props.logRetention,
      `/aws/vendedlogs/states/${service}`,
    );
    this.stateMachine = createPublisher(this, publish, publisherLogs);
    const stateMachine = this.stateMachine.stateMachineArn;
    const sources = Object.fromEntries(
      Object.entries(props.sources ?? {}).map(([name, given]) => [name.toLowerCase(), settingOf(given)]),
    );
    const warehouse = { ...shared.warehouse, create: secretOf(props.warehouse).create };
    this.functions = {
      plan: worker(
        'Plan',
        'plan',
        { stateMachine, sources, warehouse },
        { memorySize: 1024, ephemeralStorageSize: FILE_DISK },
      ),
      file: worker('StageFile', 'file', { stateMachine }, { ephemeralStorageSize: FILE_DISK }),
      ...(kinds.tables && { range: worker('StageRange', 'range', { stateMachine, sources }) }),
      publish,
      deploy: worker('Deploy', 'deploy', { stateMachine, warehouse, code: digest }, { memorySize: 1024 }),
      notify: messenger('Notify', 'notify', { heldTopic: this.heldTopic.topicArn }),
      start: messenger('Start', 'start'),
    };
    eventBus.grantPutEventsTo(publish);
    this.wire(concurrency);

    createOwnRules(this, this.bucket, queues.file, queues.plan);
    this.triggers = (props.triggers ?? []).map((trigger, place) =>
      createTrigger(this, place, trigger, queues.plan, outline.timeZone),
    );
    const { account } = Stack.of(this);
    const patternOf = (type: string, detail?: object): EventPattern => ({
      source: [EVENT_SOURCE],
      detailType: [type],
      // Stacks of one name in several accounts may share a bus.
      ...(!Token.isUnresolved(account) && { account: [account] }),
      detail: { warehouse: [outline.name], stack: [service], ...detail },
    });
    this.loadedPattern = patternOf('Load Finished', { state: ['loaded'] });
    this.heldPattern = patternOf('Input Held');
    sendNotices(this, this.functions.notify, this.heldTopic, {
      eventBus: props.eventBus,
      eventPattern: this.heldPattern,
    });

    const { stuckAfter = Duration.hours(2) } = props;
    const monitoring = new Monitoring(this, 'Monitoring', {
      service,
      queues,
      workers: this.functions,
      publisher: this.stateMachine,
      stuckAfter,
      topic: props.alarmTopic,
    });
    this.alarmTopic = monitoring.topic;
    this.alarms = monitoring.alarms;
    this.dashboard = monitoring.dashboard;
    createOutputs(this, outline.name);
    applyOnDeploy(this, this.functions.deploy, [digest, warehouse], props);
  }

  /** Allows uploading these feeds' files, but not reading or deleting them. Throws if IAM could also allow another feed's. */
  grantUpload(grantee: IGrantable, feed: string, ...moreFeeds: string[]): Grant {
    const keys = uploadPatterns(this.outline, [feed, ...moreFeeds]);
    // An upload in several parts also decrypts.
    this.bucket.encryptionKey?.grant(grantee, 'kms:GenerateDataKey', 'kms:Decrypt');
    return Grant.addToPrincipalOrResource({
      grantee,
      actions: ['s3:PutObject', 's3:AbortMultipartUpload'],
      resourceArns: keys.map((key) => this.bucket.arnForObjects(key)),
      resource: this.bucket,
    });
  }

  /** Allows calling the start function, which loads what is new and takes no other command. */
  grantStartLoad(grantee: IGrantable): Grant {
    return this.functions.start.grantInvokeLatestVersion(grantee);
  }

  /** Allows every command that takes `--stack`. That includes erasing members, and seeing rejected cells. */
  grantOperate(grantee: IGrantable): Grant {
    return allowOperating(grantee, this);
  }

  /** Throws every mistake of the model and the props together. */
  private bundle(props: StarloadProps): { outline: Outline; code: Code; digest: string } {
    const folder = resolve(Stage.of(this)!.assetOutdir, `starload-bundle-${this.node.addr}`);
    rmSync(folder, { recursive: true, force: true });
    const outline = bundleModel(props.model, folder, props.environment ?? {});
    const mistakes = Array.isArray(outline) ? [...outline, ...checkProps(props, null)] : checkProps(props, outline);
    if (Array.isArray(outline) || mistakes.length > 0)
      throw new ModelError(mistakes, `${this.node.path} has mistakes:`);
    bundleHandlers(folder);
    for (const { ca } of [props.warehouse, ...Object.values(props.sources ?? {})].map(secretOf))
      if (ca) copyFileSync(ca, join(folder, bundledName(ca)));
    return { outline, code: Code.fromAsset(folder), digest: FileSystem.fingerprint(folder) };
  }

  private wire(concurrency: Concurrency): void {
    const { queues, functions, bucket } = this;
    queues.plan.feed(functions.plan, concurrency.plan);
    queues.file.feed(functions.file, concurrency.file, FILES_AT_ONCE);
    queues.range?.feed(functions.range!, concurrency.range);
    for (const work of [queues.file, queues.range])
      work?.queue.grant(functions.plan, 'sqs:SendMessage', 'sqs:GetQueueAttributes');
    for (const worker of [functions.file, functions.range, functions.publish, functions.start])
      if (worker) queues.plan.queue.grant(worker, 'sqs:SendMessage');
    queues.file.queue.grant(functions.publish, 'sqs:GetQueueAttributes');
    for (const { queue } of Object.values(queues)) queue.grant(functions.deploy, 'sqs:SendMessage');
    // The plan function reads files for a dry run.
    for (const reader of [functions.plan, functions.file]) {
      allowListing(reader, bucket);
      allowReading(reader, bucket);
    }
    allowWritingRejects(functions.publish, bucket);
    allowRemovingRejects(functions.plan, bucket);
  }
}
