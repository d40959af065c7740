import t from 'tap';
import { runSharedSuite } from './suite.js';

runSharedSuite(t, 'hdfs');
