<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for path, changed_at in changed.items() %}
  <url><loc>{{ shop.origin }}{{ path }}</loc><lastmod>{{ changed_at.isoformat() }}</lastmod></url>
{% endfor %}
</urlset>
