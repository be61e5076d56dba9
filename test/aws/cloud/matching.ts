// The parts of IAM's and EventBridge's matching that the template uses. Anything else throws.

const wildcard = (pattern) =>
  new RegExp(
    `^${pattern
      .replace(/[.+^${}()|[\]\\]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*')}$`,
    's',
  );
export const covers = (patterns, text) => [patterns].flat().some((pattern) => wildcard(pattern).test(text));

export function roleAllows(template, role, action, resource) {
  const policies = template.all('IAM::Policy').filter(({ Roles }) => Roles.includes(role));
  return policies
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .some(({ Effect, Action, Resource, Condition }) => {
      if (!covers(Action, action)) return false;
      if (Effect !== 'Allow' || Condition) throw new Error('Only plain statements are understood.');
      return covers(Resource, resource);
    });
}

export function queueAdmitsRule(template, queue, rule) {
  const policies = template.all('SQS::QueuePolicy').filter(({ Queues }) => Queues.includes(queue.Ref));
  return policies
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .some(
      ({ Effect, Principal, Action, Condition }) =>
        Effect === 'Allow' &&
        Principal.Service === 'events.amazonaws.com' &&
        covers(Action, 'sqs:SendMessage') &&
        covers(Condition.ArnEquals['aws:SourceArn'], rule.Arn),
    );
}

export function matchesPattern(pattern, value) {
  if (!Array.isArray(pattern))
    return Object.entries(pattern).every(([key, inner]) => matchesPattern(inner, value?.[key]));
  return pattern.some((choice) => {
    if (typeof choice !== 'object') return choice === value;
    const prefix = choice['anything-but']?.prefix;
    if (prefix === undefined) throw new Error(`${JSON.stringify(choice)} is not understood.`);
    return typeof value === 'string' && !value.startsWith(prefix);
  });
}
