/// One of the console's files. They are inside the program, hold no data, and are open to anyone.
package struct ConsoleFile: Sendable {
    /// Trusted Types makes the browser refuse any text that a script would hand to it as markup.
    private static let policy =
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

    private static let byPath: [String: ConsoleFile] = [
        "/": ConsoleFile("text/html", PackageResources.index_html),
        "/console.css": ConsoleFile("text/css", PackageResources.console_css),
        "/icon.svg": ConsoleFile("image/svg+xml", PackageResources.icon_svg),
        "/main.js": ConsoleFile(script: PackageResources.main_js),
        "/api.js": ConsoleFile(script: PackageResources.api_js),
        "/dom.js": ConsoleFile(script: PackageResources.dom_js),
        "/dialog.js": ConsoleFile(script: PackageResources.dialog_js),
        "/format.js": ConsoleFile(script: PackageResources.format_js),
        "/chart.js": ConsoleFile(script: PackageResources.chart_js),
        "/overview.js": ConsoleFile(script: PackageResources.overview_js),
        "/readiness.js": ConsoleFile(script: PackageResources.readiness_js),
        "/rollout.js": ConsoleFile(script: PackageResources.rollout_js),
        "/user.js": ConsoleFile(script: PackageResources.user_js),
        "/quotas.js": ConsoleFile(script: PackageResources.quotas_js),
        "/lists.js": ConsoleFile(script: PackageResources.lists_js),
    ]

    package let content: [UInt8]
    private let type: String

    package static func at(_ path: String) -> ConsoleFile? {
        byPath[path]
    }

    private init(_ type: String, _ content: [UInt8]) {
        self.type = type
        self.content = content
    }

    private init(script: [UInt8]) {
        self.init("text/javascript", script)
    }

    package var headers: [(name: String, value: String)] {
        [
            ("Content-Type", "\(type); charset=utf-8"), ("Content-Security-Policy", Self.policy),
            ("X-Content-Type-Options", "nosniff"), ("Referrer-Policy", "no-referrer"), ("Cache-Control", "no-cache"),
        ]
    }
}
