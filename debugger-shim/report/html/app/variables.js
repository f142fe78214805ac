// Shows the values that tell ranks apart, and the variables of one rank beside the frames that they belong to.

const VARIABLE_STYLES = ["", "soft", "not-finite"];

/** @param {ShownValue} value */
function valueRow({ label, name, isNotFinite, groups, groupCount }) {
    return make("p", "value", make("b", isNotFinite ? "not-finite" : "", `${label}:`), " ",
        make("span", "mono", name, ...groups.flatMap(({ value, who, first }, i) =>
            [i === 0 ? " = " : ", ", make("b", "", value), " on ", rankLink(first, ...breakable(who))]),
        groupCount > groups.length && `, and ${counted(groupCount - groups.length, "other value")}`));
}

function valueList() {
    return job.values.length > 0 && make("div", "values", ...job.values.map(valueRow));
}

/**
 * Returns a rank's rows of `variables`, split into those of each frame or module, innermost first.
 * @param {number} rank
 */
function variablesByScope(rank) {
    /** @type {number[][]} */
    const scopes = [];
    for (const row of rowsWith(variables.rank, rank)) {
        const last = scopes[scopes.length - 1] || [];
        /** @type {(other: number, ...columns: Float64Array[]) => boolean} */
        const agrees = (other, ...columns) => columns.every(column => column[other] === column[row]);
        // A recursive function has the same variables again, at the same line.
        if (agrees(last[0], variables.thread, variables.location, variables.scope) &&
            !last.some(other => agrees(other, variables.name, variables.line))) {
            last.push(row);
        } else {
            scopes.push([row]);
        }
    }
    return scopes;
}

/** @param {number[]} rows of `variables` */
function variableList(rows) {
    const { strings } = job.details;
    return make("div", "variables", ...rows.map(row => {
        const name = strings[variables.name[row]], text = strings[variables.text[row]];
        const element = make("span", VARIABLE_STYLES[variables.style[row]], name,
            VARIABLE_STYLES[variables.style[row]] === "soft" ? ": " : " = ", text || String(variables.number[row]));
        element.classList.toggle("named", job.values.some(value => value.name === name));
        return element;
    }));
}

/**
 * Removes one frame's variables from `scopes`, and returns their list.
 * @param {number[][]} scopes
 * @param {number} thread its position among the rank's
 * @param {number} location
 */
function takeVariables(scopes, thread, location) {
    const index = scopes.findIndex(([row]) =>
        variables.thread[row] === thread && locationText(variables.location[row]) === locationText(location));
    return index >= 0 && variableList(scopes.splice(index, 1)[0]);
}

/**
 * Shows the variables that belong to no frame of the stacks above.
 * @param {number} rank
 * @param {number[][]} scopes
 */
function otherVariablesSection(rank, scopes) {
    if (rank >= job.details.lowestRanks && !job.priorityRanks.includes(rank)) {
        return section("Variables", make("p", "incomplete", ...withCommands(
            "This rank's variables, and any error, are left out of this page; `mpiwhy print` shows variables")));
    }
    return scopes.length > 0 && section("Other variables", ...scopes.flatMap(rows => [
        make("p", "mono", locationText(variables.location[rows[0]]) ||
            job.details.strings[variables.scope[rows[0]]] || "global"),
        variableList(rows),
    ]));
}
