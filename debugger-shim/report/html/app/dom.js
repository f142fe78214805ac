// Helpers that build elements. Strings only ever become text nodes: the page's policy forbids parsing them as HTML.

/** @typedef {Node | string | null | false} Content */

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Element} parent
 * @param {Content[]} contents null and false are left out
 */
function fill(parent, contents) {
    parent.textContent = "";
    for (const content of contents) {
        parent.append(content || "");
    }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...Content} contents
 */
function make(tag, classes, ...contents) {
    const element = document.createElement(tag);
    element.className = classes;
    fill(element, contents);
    return element;
}

/**
 * @param {string} classes
 * @param {() => void} action
 * @param {...Content} contents
 */
function button(classes, action, ...contents) {
    const element = make("button", classes, ...contents);
    element.type = "button";
    element.addEventListener("click", action);
    return element;
}

/**
 * @param {string} classes
 * @param {...Content} cells
 */
function tableRow(classes, ...cells) {
    return make("tr", classes, ...cells.map(cell => make("td", "", cell)));
}

/**
 * On a narrow screen each row wraps, and the style sheet puts a cell's heading before it.
 * @param {string[]} headings
 * @param {HTMLTableRowElement[]} rows
 */
function listing(headings, rows) {
    const head = make("thead", "", make("tr", "", ...headings.map(heading => make("th", "", heading))));
    rows.forEach(row => headings.forEach((heading, i) => row.cells[i].setAttribute("data-heading", heading)));
    return make("table", "listing", head, make("tbody", "", ...rows));
}
