import { Duration, RemovalPolicy, type Size, Stack } from 'aws-cdk-lib';
import type { ISecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, type Code, Function as Lambda, RecursiveLoop, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { METRICS_NAMESPACE, type Settings, SETTINGS_VARIABLE } from '../functions/settings.ts';
import { acknowledge } from './acknowledge.ts';
import type { StarloadProps } from './props.ts';

export const TIMEOUT = Duration.minutes(15);

const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

export interface WorkerProps extends Pick<StarloadProps, 'vpc' | 'vpcSubnets' | 'logRetention' | 'environment'> {
  readonly code: Code;
  readonly handler: 'plan' | 'file' | 'range' | 'publish' | 'deploy' | 'notify' | 'start';
  readonly settings: Settings;
  readonly securityGroups: ISecurityGroup[] | undefined;
  readonly memorySize: number;
  readonly ephemeralStorageSize?: Size;
}

export function createLogGroup(
  scope: Construct,
  id: string,
  retention = RetentionDays.THREE_MONTHS,
  logGroupName?: string,
): LogGroup {
  return new LogGroup(scope, id, { retention, logGroupName, removalPolicy: RemovalPolicy.DESTROY });
}

/** A function whose role, so far, can only write its own logs and join its network. */
export function createWorker(parent: Construct, id: string, props: WorkerProps): Lambda {
  const { vpc, vpcSubnets, securityGroups, code, memorySize, ephemeralStorageSize } = props;
  const scope = new Construct(parent, id);
  const logGroup = createLogGroup(scope, 'Logs', props.logRetention);
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logGroup.grantWrite(role);
  if (vpc) {
    role.addToPolicy(new PolicyStatement({ actions: NETWORK_ACTIONS, resources: ['*'] }));
    acknowledge(role, {
      'IAM5[Resource::*]': 'Lambda needs these actions on all resources, to attach a function to a VPC.',
    });
  }
  acknowledge(scope, { L1: 'Starload is tested on Node 24, which has long-term support.' });
  return new Lambda(scope, 'Function', {
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    handler: `index.${props.handler}`,
    timeout: TIMEOUT,
    // Lambda drops a chain of messages at 16. A message that waits is such a chain, and has its own bound.
    recursiveLoop: RecursiveLoop.ALLOW,
    securityGroups,
    environment: {
      ...props.environment,
      [SETTINGS_VARIABLE]: Stack.of(scope).toJsonString(props.settings),
      POWERTOOLS_SERVICE_NAME: props.settings.stack,
      POWERTOOLS_METRICS_NAMESPACE: METRICS_NAMESPACE,
      // Amazon's authorities, RDS's among them, which the runtime no longer loads by itself.
      NODE_EXTRA_CA_CERTS: '/var/runtime/ca-cert.pem',
    },
    code,
    memorySize,
    ephemeralStorageSize,
    role,
    logGroup,
    vpc,
    vpcSubnets,
  });
}
