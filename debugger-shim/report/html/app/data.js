// Unpacks the job's data that page.c wrote. document.c joins this directory's scripts into one, this one first.
"use strict";

/**
 * A string in a table is an index into `strings`, and any location is an index into `locations`. 0 means none.
 *
 * @typedef {(number | [number, number])[]} PackedColumn see columns.h
 * @typedef {{text: string, name: ?string, where: ?string, mpi: boolean, isUsers: boolean, file?: number,
 *     line?: number, statement?: string}} SourceLocation
 * @typedef {{name: string, unreadReason: ?string, lines: Record<number, string>}} SourceFile
 * @typedef {number[]} Path locations, innermost first; a negative number stands for frames that are left out
 * @typedef {{kind: string, isCause: boolean, who: string, first: number, what: string, path: Path,
 *     sharedCallers: number, remark: ?string}} Evidence
 * @typedef {{label: string, name: string, isNotFinite: boolean, groupCount: number,
 *     groups: {value: string, who: string, first: number}[]}} ShownValue
 * @typedef {{cause: string, proven: boolean, headline: string, help: string, evidence: Evidence[]}} Finding
 * @typedef {{who: string, what: string, location: number, remark: ?string, role: string, mark: ?string,
 *     onCycle: boolean, first: number, count: number}} RankClass
 * @typedef {{from: number, to: number, onCycle: boolean, isChoice: boolean}} Edge
 * @typedef {{caller: number, location: number, ranks: string, first: number, count: number, threads: number}} Frame
 * @typedef {{rank: number, sentence: string, details: string, ago: string, age: number, seen: number,
 *     ongoing: boolean, location: number}} Anomaly `age` and `seen` are in seconds
 *
 * @typedef {object} Details of the lowest ranks and the priority ranks, with strings of their own
 * @property {number} lowestRanks
 * @property {string[]} strings
 * @property {Record<"rank" | "sentence" | "message" | "note" | "traceback", PackedColumn>} errors
 * @property {Record<"rank" | "thread" | "location" | "scope" | "name" | "line" | "text" | "number" | "style",
 *     PackedColumn>} variables a value is its `text`, or else its `number`
 *
 * @typedef {object} Job
 * @property {string} verdict
 * @property {string} summary
 * @property {?string} program
 * @property {string} date as a sentence
 * @property {string} writer
 * @property {Finding[]} findings the first of `findingCount`
 * @property {number} findingCount
 * @property {Evidence[]} positions where the ranks of a running job are
 * @property {?string} runningHelp
 * @property {ShownValue[]} values
 * @property {Details} details
 * @property {Path[]} tracebacks
 * @property {number[]} priorityRanks
 * @property {string[]} notes the first of `noteCount`
 * @property {number} noteCount
 * @property {RankClass[]} classes
 * @property {Edge[]} edges
 * @property {Frame[]} frames callers come first
 * @property {Anomaly[]} anomalies
 * @property {SourceLocation[]} locations
 * @property {SourceFile[]} files
 * @property {string[]} strings
 * @property {Record<"rankClass" | "host" | "pid" | "unreadReason" | "location", PackedColumn>} ranks
 * @property {Record<"rank" | "position" | "count" | "call" | "mpiCall" | "polls" | "lasted" | "location" | "frame" |
 *     "awaitedLeftOut", PackedColumn>} threads
 * @property {Record<"thread" | "call" | "peer" | "tag" | "comm" | "ranks" | "isBlocked", PackedColumn>} awaited
 * @property {Record<"rank" | "queue" | "peer" | "tag" | "bytes" | "comm" | "call" | "location" | "data",
 *     PackedColumn>} messages
 * @property {Record<"rank" | "queue" | "unknown" | "why" | "leftOut", PackedColumn>} partialQueues the queues that are
 *     not listed completely
 */

/** Special values of a peer, a tag or a size. */
const ANY = -1, UNREAD = -2, ABSENT = -3;
const NO_FRAME = -1, FRAME_LEFT_OUT = -2;
const QUEUE_NAMES = ["send", "receive", "unexpected"];

/** @param {PackedColumn} items */
function unpackColumn(items) {
    let length = 0;
    for (const item of items) {
        length += typeof item === "number" ? 1 : item[0];
    }
    const values = new Float64Array(length);
    let i = 0;
    for (const item of items) {
        if (typeof item === "number") {
            values[i++] = item;
            continue;
        }
        const [count, period] = item;
        for (const end = i + count; i < end; i++) {
            values[i] = 2 * values[i - period] - values[i - 2 * period];
        }
    }
    return values;
}

/**
 * @template {string} Name
 * @param {Record<Name, PackedColumn>} table
 */
function unpack(table) {
    const columns = /** @type {Record<Name, Float64Array>} */ ({});
    for (const name in table) {
        columns[name] = unpackColumn(table[name]);
    }
    return columns;
}

/**
 * Returns the rows that have this value in a sorted column.
 * @param {Float64Array} column
 * @param {number} value
 */
function rowsWith(column, value) {
    let low = 0;
    for (let high = column.length; low < high;) {
        const middle = (low + high) >>> 1;
        [low, high] = column[middle] < value ? [middle + 1, high] : [low, middle];
    }
    const rows = [];
    while (column[low] === value) {
        rows.push(low++);
    }
    return rows;
}

/** @type {Job} */
const job = JSON.parse(String(byId("data").textContent));
const ranks = unpack(job.ranks);
const threads = unpack(job.threads);
const awaited = unpack(job.awaited);
const messages = unpack(job.messages);
const partialQueues = unpack(job.partialQueues);
const errors = unpack(job.details.errors);
const variables = unpack(job.details.variables);
const rankCount = ranks.rankClass.length;
