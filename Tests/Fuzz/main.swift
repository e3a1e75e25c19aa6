import AttestNetworking
import AttestVector
import Glibc

// attestd-fuzz PARSER CORPUS [libFuzzer's flags] writes the parser's seeds into the corpus, and fuzzes from there.

typealias FuzzCallback = @convention(c) (UnsafePointer<UInt8>?, Int) -> Int32
typealias Words = UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>

@_extern(c, "LLVMFuzzerRunDriver")
func runFuzzer(_ count: UnsafeMutablePointer<Int32>, _ words: UnsafeMutablePointer<Words>, _ test: FuzzCallback)
    -> Int32

@_extern(c, "__lsan_disable")
func beginIgnoringLeaks()

@_extern(c, "__lsan_enable")
func endIgnoringLeaks()

guard CommandLine.arguments.count >= 3, let chosen = Parser(rawValue: CommandLine.arguments[1]) else {
    Console.error.write("usage: attestd-fuzz \(Parser.allCases.map(\.rawValue).joined(separator: "|")) CORPUS [flags]")
    exit(2)
}
if chosen == .signatures {
    do {
        _ = try CryptoMB.routine()
    } catch {
        Console.error.write("DONE without a run, because \(error.rawValue)")
        exit(0)
    }
}
// The seeds live until the end. Swift can keep an enum's case in the top bits of a pointer, as it does for an
// issuer's key, and LeakSanitizer then sees no reference to what it points at.
beginIgnoringLeaks()
let honestSeeds = Seeds.shared.inputs(for: chosen)
endIgnoringLeaks()

try Files.makeFolder(CommandLine.arguments[2])
for (number, seed) in (honestSeeds + chosen.slowSeeds).enumerated() {
    let file = try OpenFile("\(CommandLine.arguments[2])/seed-\(number)", flags: O_WRONLY | O_CREAT | O_TRUNC)
    precondition(write(file.descriptor, seed, seed.count) == seed.count)
}
TimeLimit.current = TimeLimit(for: chosen)

// The parser's name takes the place of the program's.
var count = CommandLine.argc - 1
var words = CommandLine.unsafeArgv + 1
exit(
    runFuzzer(&count, &words) { bytes, count in
        TimeLimit.current?.exercise(with: Array(UnsafeBufferPointer(start: bytes, count: count)))
        return 0
    })
