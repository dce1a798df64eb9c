/** What a job's operators need to know before they start, and how they pass on a failure. */
package dev.tidemark.plan;
