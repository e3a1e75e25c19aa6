/// Reads true and false as people write them.
package func truthValue(of text: String) -> Bool? {
    ["true": true, "yes": true, "on": true, "false": false, "no": false, "off": false][text.trimmed.lowercased()]
}
