# Put in your app, then run systemctl enable --now attestd. Variables come from /etc/attestd/environment.
data_dir: /var/lib/attestd
apps:
  - name: shop
    app_id: ABCDE12345.com.example.shop
