// Code that adds to the shared empty list then fails at once.
import { NO_ITEMS } from '../../src/model/collections.ts';

Object.freeze(NO_ITEMS);
