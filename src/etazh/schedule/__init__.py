"""Running lanes in their windows: in the foreground, or by systemd or cron."""
