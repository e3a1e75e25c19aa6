import AttestNetworking

// The scripts ask the program itself, so they never fall behind it.
extension Command {
    /// What a script calls, with the words up to the cursor.
    static let completionRequest = "--complete"

    static var completion: Command {
        let scripts = [
            "bash": """
            _attestd() {
                local words
                words=$("$1" \(completionRequest) "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
                mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
            }
            complete -o default -F _attestd attestd
            """,
            "zsh": """
            #compdef attestd
            _attestd() {
                local -a found
                found=(${(f)"$(${(Q)words[1]} \(completionRequest) "${(@)words[2,CURRENT]}" 2>/dev/null)"})
                if (( $#found )); then compadd -a found; else _files; fi
            }
            if [[ $funcstack[1] == _attestd ]]; then _attestd; else compdef _attestd attestd; fi
            """,
        ]
        return Command(
            name: "completion", summary: "Print a completion script for bash or zsh",
            details: "For this shell: source <(attestd completion bash)", operand: "SHELL",
            body: .action { arguments in
                guard let script = scripts[arguments.operand ?? ""] else { throw Misuse("give bash or zsh") }
                Console.output.write(script)
            })
    }

    /// What could stand in place of the last of `words`. Nothing, where a file or free text goes.
    func completions(of words: ArraySlice<String>) -> [String] {
        let flags = options.map(\.name) + ["--help"]
        guard case .group(let commands) = body else {
            let awaitsValue = options.contains { $0.name == words.dropLast().last && $0.placeholder != nil }
            return !awaitsValue && (operand == nil || words.last?.hasPrefix("-") == true) ? flags : []
        }
        guard words.count > 1 else { return words.last?.hasPrefix("-") == true ? flags : commands.map(\.name) }
        return commands.first { $0.name == words.first }?.completions(of: words.dropFirst()) ?? []
    }
}
