#!/bin/sh
# Copies the pinned Preact and htm into the page: npm ci && npm run vendor
set -eu
to=statefuse/server/console/static/vendor
copy() { { echo "// @ts-nocheck"; sed -e 's|from"preact"|from"./preact.js"|' -e '/sourceMappingURL/d' "node_modules/$1"; } >"$to/$2"; }
copy preact/dist/preact.module.js preact.js
copy preact/hooks/dist/hooks.module.js hooks.js
copy htm/dist/htm.module.js htm.js
cp node_modules/preact/LICENSE "$to/LICENSE.preact"
cp node_modules/htm/LICENSE "$to/LICENSE.htm"
