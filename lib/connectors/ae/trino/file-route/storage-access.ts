/** Which storage the file route may contact, and for how long. */
import type { StageContext } from '../../../../pipeline/context.js';
import type { Storage } from '../../../../storage/storage.js';
import { CommandError } from '../../../../util/errors.js';
import { isS3Url, openStorage, type StorageSettings } from '../../staging/open-storage.js';

/** The timeout of each request of a probe that can fall back to SQL, and of one that cannot. */
const OPTIONAL_PROBE_TIMEOUT_SECONDS = 3;
const REQUIRED_PROBE_TIMEOUT_SECONDS = 10;

export class StorageAccess {
  constructor(
    /** The user chose the file route, which permits every default of the S3 client. */
    readonly isRequired: boolean,
    private readonly settings: StorageSettings,
    readonly context: StageContext,
  ) {}

  open(path: string, overrides?: Partial<StorageSettings>): Promise<Storage> {
    if (isS3Url(path) && !this.isRequired) this.restrictS3();
    return openStorage(path, { ...this.settings, ...overrides }, this.context);
  }

  /** A client that fails within seconds. */
  openForProbe(path: string): Promise<Storage> {
    const maxSeconds = this.isRequired ? REQUIRED_PROBE_TIMEOUT_SECONDS : OPTIONAL_PROBE_TIMEOUT_SECONDS;
    return this.open(path, { timeout: Math.min(this.settings.timeout, maxSeconds), maxRetryCount: 1 });
  }

  /** An s3:// URL does not say which store has the bucket, and Amazon's bucket of that name may have another owner. */
  private restrictS3(): void {
    const { env } = this.context;
    if (!(this.settings.endpoint || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL)) {
      throw new CommandError(
        "the tables are on S3, and no store is named; give --endpoint or AWS_ENDPOINT_URL, or --route files for Amazon's",
      );
    }
    // Without other credentials, the SDK would ask the instance metadata service.
    env.AWS_EC2_METADATA_DISABLED ||= 'true';
  }
}
