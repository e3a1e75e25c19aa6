# Put in your app, then run systemctl enable --now attestd. Variables come from /etc/attestd/environment.
data_dir: /var/lib/attestd
http_listen: 127.0.0.1:8471
# For tokens, run: sudo -u attestd attestd tokens new-key /var/lib/attestd/token-key.pem
# Then turn on the next line, and give the action feed accepts_tokens: true.
# tokens: {key_files: [/var/lib/attestd/token-key.pem]}
apps:
  - name: shop
    app_id: ABCDE12345.com.example.shop
    counter_window: 64
    # Nobody is denied until you roll enforcement out: see docs/start.md.
    policy: {admit_percent: 0, enforce_percent: 0}
    actions:
      - {name: feed}
      - {name: pay}
