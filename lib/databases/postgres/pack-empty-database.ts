// The last step of the build.
import { packEmptyDatabase } from './empty-database.ts';

await packEmptyDatabase();
