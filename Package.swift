// swift-tools-version: 6.3
import PackageDescription

let strictness: [SwiftSetting] = [
    .enableUpcomingFeature("ExistentialAny"),
    .enableUpcomingFeature("InternalImportsByDefault"),
    .enableUpcomingFeature("MemberImportVisibility"),
    .enableUpcomingFeature("NonisolatedNonsendingByDefault"),
]

func module(_ name: String, uses dependencies: Target.Dependency...) -> Target {
    .target(name: name, dependencies: dependencies, swiftSettings: strictness)
}

func tests(of name: String, with others: Target.Dependency...) -> Target {
    .testTarget(
        name: name + "Tests", dependencies: [.target(name: name), "AttestTestSupport"] + others,
        swiftSettings: strictness)
}

let package = Package(
    name: "attestd",
    // The server runs on Linux alone. The verifier needs this macOS, and the client this iOS and watchOS.
    platforms: [.macOS(.v15), .iOS(.v15), .watchOS(.v9)],
    products: [
        .executable(name: "attestd", targets: ["attestd"]),
        .library(name: "AttestVerifier", targets: ["AttestVerifier"]),
        .library(name: "AttestClient", targets: ["AttestClient"]),
    ],
    // A target uses only targets further down, and names the nearest ones.
    targets: [
        .executableTarget(
            name: "attestd", dependencies: ["AttestTools", "AttestServer"], swiftSettings: strictness,
            // glibc's allocator is slow with memory that one thread takes and another frees.
            linkerSettings: [.linkedLibrary("jemalloc", .when(configuration: .release))]),
        module("AttestTools", uses: "AttestAPI", "AttestSimulator", "CAttestCSV"),
        module("AttestServer", uses: "AttestAPI", "CAttestYAML"),
        module("AttestAPI", uses: "AttestService", "AttestGRPC", "CAttestMessages"),
        module("AttestService", uses: "AttestStore", "AttestApple"),
        module("AttestStore", uses: "AttestVerifier", "AttestRedis"),
        module("AttestApple", uses: "AttestVerifier", "AttestHTTP"),
        module("AttestSimulator", uses: "AttestVerifier", "AttestHTTP", "AttestClient"),
        module("AttestClient", uses: .target(name: "CAttestClientDigest", condition: .when(platforms: [.linux]))),
        module("AttestVerifier", uses: "AttestCrypto", "AttestEncoding", "AttestLocking", "CAttestSearch"),
        module("AttestGRPC", uses: "AttestNetworking", "CAttestHTTP2"),
        module("AttestHTTP", uses: "AttestNetworking", "CAttestCurl", "CAttestHTTP"),
        module("AttestRedis", uses: "AttestNetworking", "CAttestHiredis"),
        module("AttestNetworking", uses: "AttestSystem", "AttestCrypto", "CAttestTLS"),
        module("AttestCrypto", uses: "CAttestOpenSSL"),
        module("AttestSystem", uses: "AttestEncoding", "AttestLocking", "CAttestSystem"),
        module("AttestEncoding"),
        module("AttestLocking"),

        .target(name: "CAttestMessages", dependencies: ["CAttestProtobuf"]),
        .target(name: "CAttestSystem"),
        .systemLibrary(name: "CAttestClientDigest", providers: [.apt(["libssl-dev"])]),
        .systemLibrary(name: "CAttestCSV", providers: [.apt(["libcsv-dev"])]),
        .systemLibrary(name: "CAttestCurl", pkgConfig: "libcurl", providers: [.apt(["libcurl4-openssl-dev"])]),
        // Without pkgConfig, because SwiftPM warns of a flag in hiredis's file. The usual paths are enough.
        .systemLibrary(name: "CAttestHiredis", providers: [.apt(["libhiredis-dev"])]),
        .systemLibrary(name: "CAttestHTTP", pkgConfig: "libmicrohttpd", providers: [.apt(["libmicrohttpd-dev"])]),
        .systemLibrary(name: "CAttestHTTP2", pkgConfig: "libnghttp2", providers: [.apt(["libnghttp2-dev"])]),
        .systemLibrary(
            name: "CAttestOpenSSL", pkgConfig: "libcrypto", providers: [.apt(["libssl-dev"]), .brew(["openssl@3"])]),
        .systemLibrary(name: "CAttestProtobuf", pkgConfig: "libprotobuf-c", providers: [.apt(["libprotobuf-c-dev"])]),
        .systemLibrary(name: "CAttestSearch"),
        .systemLibrary(name: "CAttestTLS", pkgConfig: "libssl", providers: [.apt(["libssl-dev"])]),
        .systemLibrary(name: "CAttestYAML", pkgConfig: "yaml-0.1", providers: [.apt(["libyaml-dev"])]),

        .target(
            name: "AttestTestSupport", dependencies: ["AttestStore", "AttestApple", "AttestSimulator"],
            path: "Tests/AttestTestSupport",
            swiftSettings: strictness),
        .executableTarget(
            name: "attestd-chaos", dependencies: ["AttestTools"], path: "Tests/Chaos", swiftSettings: strictness),
        .executableTarget(
            name: "example-app", dependencies: ["AttestClient", "AttestSimulator"], path: "Examples/app",
            swiftSettings: strictness),
        tests(of: "AttestClient", with: "AttestServer", "AttestTools"),
        tests(of: "AttestTools"),
        tests(of: "AttestServer"),
        tests(of: "AttestAPI"),
        tests(of: "AttestService"),
        tests(of: "AttestStore"),
        tests(of: "AttestApple"),
        tests(of: "AttestVerifier"),
        tests(of: "AttestGRPC"),
        tests(of: "AttestRedis"),
        tests(of: "AttestCrypto"),
        tests(of: "AttestSystem"),
        tests(of: "AttestEncoding"),
    ]
)

// It links only with the sanitizers that Scripts/fuzz turns on.
if Context.environment["ATTESTD_FUZZ"] != nil {
    package.targets.append(
        .executableTarget(
            name: "attestd-fuzz", dependencies: ["AttestAPI", "AttestSimulator"], path: "Tests/Fuzz",
            swiftSettings: strictness + [.enableExperimentalFeature("Extern")]))
}
