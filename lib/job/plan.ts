/** Translates a job into the commands that run it. */
import type { Clock } from '../time/macros.js';
import { readTextFile } from '../util/text-file.js';
import type { ConfigNode, Diagnostic } from './config-node.js';
import { findStageNode, formatStageName, getContentEntries, getPluginName, openJob } from './document.js';
import { buildInvocation, type CommandInvocation } from './invocation.js';
import { type JobSettings, readJobSettings } from './job-settings.js';
import type { JobContext, PipelineStage, Plugin, Registry, Role } from './plugin.js';
import { getSecretVariableName, type Secrets } from './secret-names.js';
import type { SecretsSource } from './secret-options.js';
import type { JobSource } from './source.js';
import { buildTransformerStages } from './transformers.js';
import { describeUnsupportedPlugin } from './unsupported-plugins.js';
import { type Variables, ZONE_VARIABLE } from './variables.js';

export interface PlanOptions {
  registry: Registry;
  variables: Variables;
  allowEmpty: boolean;
  /** Takes precedence over the job's own zone. */
  timeZone: string | undefined;
  clock: Clock;
}

export interface Plan {
  /** One per content entry, to be run in sequence. */
  pipelines: CommandInvocation[][];
  /** The secrets that stages cannot read from the job file, by the variable that must supply each. */
  environment: Record<string, string>;
  /** The name of the zone in which the stages run. */
  timeZone: string;
  isDryRun: boolean;
  /** Later pipelines run after one has failed. */
  continuesOnError: boolean;
  diagnostics: Diagnostic[];
}

export async function planJob(source: JobSource, options: PlanOptions): Promise<Plan> {
  const diagnostics: Diagnostic[] = [];
  const root = await openJob(source, options.variables, diagnostics);
  const settings = readJobSettings(root, options.variables.get(ZONE_VARIABLE));
  const { absolutePath } = source;
  const storedJob = absolutePath === undefined ? undefined : { absolutePath, root: await openJob(source) };
  const planner = new Planner(options, settings, storedJob, root.get('job').get('content').kind === 'map');
  const pipelines: CommandInvocation[][] = [];
  for (const [index, entry] of getContentEntries(root).entries()) {
    pipelines.push(await planner.planEntry(entry, index));
  }
  for (const handler of ['preHandler', 'postHandler'].map((key) => root.get('job').get(key))) {
    if (handler.isSet) handler.addError('runs a Java plugin; run your own command before or after the job instead');
    handler.ignore();
  }
  // DataX and Addax read a `setting` only inside `job`, and `jobInfo` only labels DataX's reports.
  root.ignore('entry', 'setting');
  root.get('job').ignore('jobInfo');
  root.reportUnknownKeys();
  diagnostics.sort((first, second) => first.line - second.line);
  const { isDryRun, continuesOnError } = settings;
  const timeZone = options.timeZone ?? settings.timeZone;
  return { pipelines, environment: planner.environment, timeZone, isDryRun, continuesOnError, diagnostics };
}

/** The job file as a stage will see it at run time: without `-p` variables. */
interface StoredJob {
  absolutePath: string;
  root: ConfigNode;
}

class Planner {
  readonly environment: Record<string, string> = {};
  private readonly context: JobContext;

  constructor(
    private readonly options: PlanOptions,
    private readonly settings: JobSettings,
    private readonly storedJob: StoredJob | undefined,
    isAddax: boolean,
  ) {
    const { channelCount, toleratesErrors } = settings;
    this.context = { isAddax, channelCount, toleratesErrors, readFile: readTextFile };
  }

  async planEntry(entry: ConfigNode, entryIndex: number): Promise<CommandInvocation[]> {
    const reader = this.buildStage(entry, 'reader', entryIndex);
    const transformers = buildTransformerStages(entry.get('transformer'));
    const writer = this.buildStage(entry, 'writer', entryIndex);
    const { bytesPerSecond, recordsPerSecond } = this.settings.stageOptions;
    const canMerge = reader && writer && transformers.length === 0 && !bytesPerSecond && !recordsPerSecond;
    const merged =
      canMerge && this.findPlugin(entry.get('writer'), 'writer')?.mergeWithReader?.(reader, writer, this.context);
    const stagesByKey: Record<string, (PipelineStage | undefined)[]> = merged
      ? { writer: [merged] }
      : { reader: [reader], transformer: transformers, writer: [writer] };

    const { registry, clock, allowEmpty, timeZone = this.settings.stageOptions.timeZone } = this.options;
    const defaults = { ...this.settings.stageOptions, timeZone, allowEmpty };
    const invocations: CommandInvocation[] = [];
    for (const [key, stages] of Object.entries(stagesByKey)) {
      for (const stage of stages.filter((stage) => stage !== undefined)) {
        const optionTable = await registry.loadOptionTable(stage.command);
        invocations.push(buildInvocation(stage, { optionTable, defaults, stageNode: entry.get(key), clock }));
      }
    }
    return invocations;
  }

  private findPlugin(stageNode: ConfigNode, role: Role): Plugin | undefined {
    return this.options.registry.plugins[role].get(getPluginName(stageNode));
  }

  private buildStage(entry: ConfigNode, role: Role, entryIndex: number): PipelineStage | undefined {
    const stageNode = entry.get(role);
    const plugin = this.findPlugin(stageNode, role);
    const parameter = stageNode.get('parameter');
    if (!plugin) {
      const knownNames = [...this.options.registry.plugins[role].keys()];
      parameter.ignore();
      return stageNode.get('name').addError(describeUnsupportedPlugin(getPluginName(stageNode), role, knownNames));
    }
    // Addax's documentation nests the channel count here.
    const nestedChannelCount =
      role === 'reader' ? parameter.get('setting').get('speed').get('channel').getInteger(1) : undefined;
    const channelCount = nestedChannelCount ?? this.context.channelCount;
    const stage = plugin.buildStage(parameter, { ...this.context, channelCount });
    return this.attachSecrets(stage, plugin, parameter, role, formatStageName(role, entryIndex));
  }

  /** Adds `--secrets`, and puts in `environment` each secret that the stage would not find in the job file. */
  private attachSecrets(
    stage: PipelineStage,
    plugin: Plugin,
    parameter: ConfigNode,
    role: Role,
    stageName: string,
  ): PipelineStage {
    const secrets = plugin.getSecrets?.(parameter) ?? {};
    const secretNames = (Object.keys(secrets) as (keyof Secrets)[]).filter((name) => secrets[name] !== undefined);
    if (secretNames.length === 0) return stage;
    const storedNode = this.storedJob && findStageNode(this.storedJob.root, stageName);
    const storedSecrets = storedNode && this.findPlugin(storedNode, role)?.getSecrets?.(storedNode.get('parameter'));
    for (const name of secretNames) {
      const value = secrets[name]!;
      if (value.includes('\0')) parameter.addError(`its ${name} contains a NUL character`);
      if (value !== storedSecrets?.[name]) this.environment[getSecretVariableName(stageName, name)] = value;
    }
    const source: SecretsSource = { stageName, secretNames, jobPath: this.storedJob?.absolutePath ?? '' };
    return {
      ...stage,
      options: { ...stage.options, secrets: { parsed: source } },
      secretVariables: secretNames.map((name) => getSecretVariableName(stageName, name)),
    };
  }
}
