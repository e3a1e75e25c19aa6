// swift-tools-version: 6.3
import PackageDescription

// In your own package, write attestd's git URL here.
guard let url = Context.environment["ATTESTD_URL"] else { fatalError("set ATTESTD_URL to attestd's git URL") }

let package = Package(
    name: "verify",
    platforms: [.macOS(.v15)],
    dependencies: [.package(url: url, branch: "main")],
    targets: [.executableTarget(name: "verify", dependencies: [.product(name: "AttestVerifier", package: "attestd")])]
)
