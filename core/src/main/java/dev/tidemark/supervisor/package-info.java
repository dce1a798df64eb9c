/**
 * Runs each table of a job as a series of attempts, so that one can fail while the others go on.
 *
 * <p>The {@code Supervisor} lives with the source, and says when an attempt begins. A {@code
 * PauseKeeper} lives with the committer, which alone knows what has landed, and says when one has
 * ended and whether that is a pause. The two may be in different processes, and tell each other
 * nothing but {@code Ended}. Neither stores its state: after a failover, each table fails again or
 * does not.
 *
 * <pre>
 * Supervisor
 *
 *   found --> DUE --- begin: next number, start checks ---> RUNNING
 *             ^ ^                                            |   |
 *             | +-- ended by a RECORD, unless it drained: ---+   | ended otherwise,
 *             |     the next attempt drains                      | or failed here
 *             |                                                  v
 *             +---- review, or all tasks have restarted ----- WAITING
 *
 *   Ended by            It waits until              It is a pause
 *   RECORD              the table is altered        once it has drained
 *   STREAM              the table is altered        at once
 *   LASTING             that, or 30 s               at once
 *   PASSING             that, or 0.5 s to 30 s      the third time in a row
 *   ALTERED, its end    no command holds the table  never
 *
 * PauseKeeper
 *
 *   GOING --- end, if it is a pause ---> PAUSED --- a later attempt opens ---> ON PROBATION
 *     ^                                    ^                                     |   |
 *     |                                    +-------- end, if it is a pause ------+   |
 *     +---------------- it commits an event, or has lasted 3 s ----------------------+
 * </pre>
 *
 * <p>No waiting ends while a command holds the table. In a job that ends by itself, every failure
 * is a pause. The failure of a job's only table is as a rule the job's own, and never gets here.
 */
package dev.tidemark.supervisor;
