import Foundation

/// Action extensions, with a user interface and without, and single sign-on extensions.
private let supportedExtensionPoints = [
    "com.apple.ui-services", "com.apple.services", "com.apple.AppSSO.idp-extension",
]

/// Whether Apple supports App Attest in this bundle, outside watchOS. `info` is its Info.plist.
func mayUseAppAttest(bundle: URL, info: [String: Any]) -> Bool {
    guard bundle.pathExtension == "appex" else { return true }
    let point = (info["NSExtension"] as? [String: Any])?["NSExtensionPointIdentifier"] as? String
    return point.map(supportedExtensionPoints.contains) ?? false
}
