/**
 * Tests of the built distribution among the real programs that users run it with. Every setting
 * comes from the shipped files; only addresses are replaced.
 */
package dev.tidemark.stack;
