#!/bin/sh
# Starts the studio on macOS or Linux. The first start installs uv, Python and the packages, for this user only.
cd "$(dirname "$0")" || exit 1
PATH="$PATH:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin"
if ! command -v uv >/dev/null; then
    echo "Installing uv, which fetches Python and the packages. This happens only once."
    curl -LsSf https://astral.sh/uv/install.sh | UV_INSTALL_DIR="$HOME/.local/bin" UV_NO_MODIFY_PATH=1 sh
fi
if [ ! -d .venv ] && [ "$(uname)" = Darwin ] && ! xcode-select -p >/dev/null 2>&1; then
    echo "If macOS offers to install the command line developer tools, press Cancel. They are not needed."
fi
uv run --no-dev --extra studio --extra video --extra train --extra raw --extra jxl chainer-style studio "$@" && exit
echo "The studio could not start. The lines above say why, and docs/install.md has help. Press Return to close."
read -r _
exit 1
