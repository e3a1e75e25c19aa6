// swift-tools-version: 6.3
import PackageDescription

let strictness: [SwiftSetting] = [
    .enableUpcomingFeature("ExistentialAny"),
    .enableUpcomingFeature("InternalImportsByDefault"),
    .enableUpcomingFeature("MemberImportVisibility"),
    .enableUpcomingFeature("NonisolatedNonsendingByDefault"),
]

func module(_ name: String, in room: String, imports: [Target.Dependency]) -> Target {
    module(name, at: "Sources/\(room)/\(name)", imports: imports)
}

func module(_ name: String, at path: String, imports: [Target.Dependency]) -> Target {
    .target(name: name, dependencies: imports, path: path, swiftSettings: strictness)
}

func program(_ name: String, at path: String, imports: [Target.Dependency]) -> Target {
    .executableTarget(name: name, dependencies: imports, path: path, swiftSettings: strictness)
}

func tests(_ name: String, imports: [Target.Dependency]) -> Target {
    .testTarget(name: name, dependencies: imports, swiftSettings: strictness)
}

func systemLibrary(_ name: String, pkgConfig: String? = nil, _ providers: SystemPackageProvider...) -> Target {
    .systemLibrary(name: name, path: "Sources/C/\(name)", pkgConfig: pkgConfig, providers: providers)
}

let command = program(
    "attestd", at: "Sources/Command/attestd",
    imports: [
        "AttestGRPC", "AttestModel", "AttestNetworking", "AttestServer", "AttestSimulator", "AttestSupport",
        "AttestTools", "AttestVerifier",
    ])
// glibc's allocator is slow with memory that one thread takes and another frees.
command.linkerSettings = [.linkedLibrary("jemalloc", .when(configuration: .release))]

let client = module("AttestClient", in: "Client", imports: [])
// Apple's systems have CryptoKit instead.
client.dependencies = [.target(name: "CAttestClientDigest", condition: .when(platforms: [.linux]))]

let debugDevice = module("AttestDebugDevice", in: "Client", imports: ["AttestClient"])
debugDevice.dependencies += [.target(name: "AttestCrypto", condition: .when(platforms: [.linux]))]

let server = module(
    "AttestServer", in: "Server",
    imports: [
        "AttestAPI", "AttestCrypto", "AttestGRPC", "AttestHTTP", "AttestJSON", "AttestModel", "AttestNetworking",
        "AttestRedis", "AttestService", "AttestStore", "AttestSupport", "AttestVector", "AttestVerifier", "CAttestYAML",
    ])
let consoleScripts = [
    "api", "chart", "dialog", "dom", "format", "lists", "main", "overview", "quotas", "readiness", "rollout", "user",
]
server.resources = (["index.html", "console.css", "icon.svg"] + consoleScripts.map { "\($0).js" }).map {
    .embedInCode("Console/Files/\($0)")
}
server.exclude = ["Console/Files/contract.d.ts"]

// Each target names every target that it imports, and imports only targets that come after it in this list.
let productTargets: [Target] = [
    command,
    module(
        "AttestTools", in: "Command",
        imports: [
            "AttestAPI", "AttestCrypto", "AttestGRPC", "AttestHTTP", "AttestJSON", "AttestModel", "AttestNetworking",
            "AttestRedis", "AttestSimulator", "AttestSupport", "AttestVerifier", "CAttestCSV",
        ]),
    module(
        "AttestSimulator", in: "Command", imports: ["AttestCrypto", "AttestHTTP", "AttestSupport", "AttestVerifier"]),
    server,
    module(
        "AttestAPI", in: "Server",
        imports: [
            "AttestCrypto", "AttestGRPC", "AttestJSON", "AttestModel", "AttestSupport", "AttestVerifier",
            "CAttestMessages",
        ]),
    module(
        "AttestService", in: "Server",
        imports: [
            "AttestCrypto", "AttestHTTP", "AttestJSON", "AttestModel", "AttestNetworking", "AttestRedis", "AttestStore",
            "AttestSupport", "AttestVerifier",
        ]),
    module(
        "AttestStore", in: "Server",
        imports: ["AttestCrypto", "AttestModel", "AttestNetworking", "AttestRedis", "AttestSupport", "AttestVerifier"]),
    module("AttestModel", in: "Server", imports: ["AttestCrypto", "AttestSupport", "AttestVerifier"]),
    debugDevice,
    client,
    module("AttestVerifier", in: "Verifier", imports: ["AttestCrypto", "AttestSupport", "CAttestSearch"]),
    module(
        "AttestVector", in: "Platform", imports: ["AttestCrypto", "AttestSupport", "CAttestOpenSSL", "CAttestVector"]),
    module("AttestGRPC", in: "Platform", imports: ["AttestNetworking", "AttestSupport", "CAttestHTTP2"]),
    module(
        "AttestRedis", in: "Platform", imports: ["AttestCrypto", "AttestNetworking", "AttestSupport", "CAttestHiredis"]),
    module(
        "AttestHTTP", in: "Platform",
        imports: ["AttestNetworking", "AttestSupport", "CAttestCurl", "CAttestHTTP", "CAttestZlib"]),
    module(
        "AttestNetworking", in: "Platform", imports: ["AttestCrypto", "AttestSupport", "CAttestSystem", "CAttestTLS"]),
    module("AttestCrypto", in: "Platform", imports: ["AttestSupport", "CAttestOpenSSL"]),
    module("AttestJSON", in: "Platform", imports: ["CAttestJansson"]),
    module("AttestSupport", in: "Platform", imports: []),
]

let cTargets: [Target] = [
    // It needs the headers of Boost.Beast, which are in libboost-dev.
    .target(name: "CAttestHTTP", path: "Sources/C/CAttestHTTP"),
    .target(name: "CAttestMessages", dependencies: ["CAttestProtobuf"], path: "Sources/C/CAttestMessages"),
    .target(name: "CAttestSystem", path: "Sources/C/CAttestSystem"),
    // It has Intel's crypto_mb only when built through Scripts/with-crypto-mb.
    .target(name: "CAttestVector", path: "Sources/C/CAttestVector"),
    systemLibrary("CAttestClientDigest", .apt(["libssl-dev"])),
    systemLibrary("CAttestCSV", .apt(["libcsv-dev"])),
    systemLibrary("CAttestCurl", pkgConfig: "libcurl", .apt(["libcurl4-openssl-dev"])),
    // It has no pkgConfig, because SwiftPM warns of a flag in hiredis's file. The usual paths are enough.
    systemLibrary("CAttestHiredis", .apt(["libhiredis-dev"])),
    systemLibrary("CAttestHTTP2", pkgConfig: "libnghttp2", .apt(["libnghttp2-dev"])),
    systemLibrary("CAttestJansson", pkgConfig: "jansson", .apt(["libjansson-dev"])),
    systemLibrary("CAttestOpenSSL", pkgConfig: "libcrypto", .apt(["libssl-dev"]), .brew(["openssl@3"])),
    systemLibrary("CAttestProtobuf", pkgConfig: "libprotobuf-c", .apt(["libprotobuf-c-dev"])),
    systemLibrary("CAttestSearch"),
    systemLibrary("CAttestTLS", pkgConfig: "libssl", .apt(["libssl-dev"])),
    systemLibrary("CAttestYAML", pkgConfig: "yaml-0.1", .apt(["libyaml-dev"])),
    systemLibrary("CAttestZlib", .apt(["zlib1g-dev"])),
]

var testTargets: [Target] = [
    program(
        "example-attestor", at: "Examples/attestor",
        imports: ["AttestClient", "AttestSimulatedPhone", "AttestSimulator", "AttestSupport"]),
    program(
        "example-app", at: "Examples/app",
        imports: ["AttestClient", "AttestSimulatedPhone", "AttestSimulator", "AttestSupport"]),
    program(
        "attestd-chaos", at: "Tests/Chaos",
        imports: [
            "AttestAPI", "AttestCrypto", "AttestGRPC", "AttestModel", "AttestNetworking", "AttestRedis",
            "AttestSimulator", "AttestSupport", "AttestTools", "AttestVerifier",
        ]),
    program("attestd-transcode", at: "Tests/Transcode", imports: ["AttestAPI", "AttestModel", "AttestSupport"]),
    tests(
        "AttestAPITests",
        imports: [
            "AttestAPI", "AttestModel", "AttestNetworking", "AttestSimulator", "AttestTestSupport", "AttestVerifier",
        ]),
    tests(
        "AttestClientTests",
        imports: [
            "AttestAPI", "AttestClient", "AttestDebugDevice", "AttestGRPC", "AttestHTTP", "AttestModel",
            "AttestNetworking", "AttestServer", "AttestService", "AttestSimulatedPhone", "AttestSimulator",
            "AttestStore", "AttestSupport", "AttestTestSupport", "AttestTools",
        ]),
    tests("AttestCryptoTests", imports: ["AttestCrypto", "AttestSupport", "AttestTestSupport"]),
    tests("AttestGRPCTests", imports: ["AttestGRPC", "AttestNetworking", "AttestSupport", "AttestTestSupport"]),
    tests(
        "AttestRedisTests",
        imports: ["AttestNetworking", "AttestRedis", "AttestStore", "AttestSupport", "AttestTestSupport"]),
    tests(
        "AttestServerTests",
        imports: [
            "AttestCrypto", "AttestNetworking", "AttestRedis", "AttestServer", "AttestService", "AttestSimulator",
            "AttestStore", "AttestTestSupport", "AttestVector", "AttestVerifier",
        ]),
    tests(
        "AttestServiceTests",
        imports: [
            "AttestCrypto", "AttestHTTP", "AttestModel", "AttestNetworking", "AttestRedis", "AttestService",
            "AttestSimulator", "AttestStore", "AttestSupport", "AttestTestSupport", "AttestVerifier",
        ]),
    tests(
        "AttestStoreTests",
        imports: [
            "AttestModel", "AttestNetworking", "AttestRedis", "AttestSimulator", "AttestStore", "AttestSupport",
            "AttestTestSupport", "AttestVerifier",
        ]),
    tests("AttestSupportTests", imports: ["AttestSupport", "AttestTestSupport"]),
    tests("AttestNetworkingTests", imports: ["AttestNetworking", "AttestTestSupport"]),
    tests(
        "AttestToolsTests",
        imports: [
            "AttestCrypto", "AttestModel", "AttestNetworking", "AttestSimulator", "AttestSupport", "AttestTestSupport",
            "AttestTools",
        ]),
    tests("AttestVectorTests", imports: ["AttestCrypto", "AttestSignatureCases", "AttestTestSupport", "AttestVector"]),
    tests(
        "AttestVerifierTests",
        imports: [
            "AttestCrypto", "AttestNetworking", "AttestSimulator", "AttestSupport", "AttestTestSupport",
            "AttestVerifier",
        ]),
    // It is apart from the simulator so that attestd does not link the client, and with it all of Foundation.
    module(
        "AttestSimulatedPhone", at: "Examples/phone",
        imports: ["AttestClient", "AttestSimulator", "AttestSupport", "AttestVerifier"]),
    module("AttestSignatureCases", at: "Tests/AttestSignatureCases", imports: ["AttestCrypto", "CAttestOpenSSL"]),
    module(
        "AttestTestSupport", at: "Tests/AttestTestSupport",
        imports: [
            "AttestCrypto", "AttestHTTP", "AttestModel", "AttestNetworking", "AttestRedis", "AttestService",
            "AttestSimulator", "AttestStore", "AttestSupport", "AttestVerifier",
        ]),
]

// The fuzzer links only with the sanitizers that Scripts/fuzz turns on.
if Context.environment["ATTESTD_FUZZ"] != nil {
    let fuzzer = program(
        "attestd-fuzz", at: "Tests/Fuzz",
        imports: [
            "AttestAPI", "AttestCrypto", "AttestGRPC", "AttestHTTP", "AttestModel", "AttestNetworking", "AttestServer",
            "AttestService", "AttestSignatureCases", "AttestSimulator", "AttestSupport", "AttestTools", "AttestVector",
            "AttestVerifier",
        ])
    fuzzer.swiftSettings = strictness + [.enableExperimentalFeature("Extern")]
    testTargets.insert(fuzzer, at: 0)
}

let package = Package(
    name: "attestd",
    // The server runs on Linux alone. The verifier needs this macOS, and the client this iOS and watchOS.
    platforms: [.macOS(.v15), .iOS(.v15), .watchOS(.v9)],
    products: [
        .executable(name: "attestd", targets: ["attestd"]),
        .library(name: "AttestVerifier", targets: ["AttestVerifier"]),
        .library(name: "AttestClient", targets: ["AttestClient"]),
        .library(name: "AttestDebugDevice", targets: ["AttestDebugDevice"]),
    ],
    targets: testTargets + productTargets + cTargets,
    cxxLanguageStandard: .cxx17
)
