@echo off
rem Starts the studio on Windows. The first start installs uv, Python and the packages, for this user only.
setlocal
pushd "%~dp0"
set "PATH=%PATH%;%USERPROFILE%\.local\bin"
rem uv would make hard links, which OneDrive refuses.
set "UV_LINK_MODE=copy"
call uv --version >nul 2>nul
if errorlevel 1 (
    echo Installing uv, which fetches Python and the packages. This happens only once.
    set "UV_INSTALL_DIR=%USERPROFILE%\.local\bin"
    set "UV_NO_MODIFY_PATH=1"
    powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
)
call uv run --no-dev --extra studio --extra video --extra train --extra raw --extra jxl chainer-style studio %*
if errorlevel 1 (
    echo The studio could not start. The lines above say why, and docs\install.md has help.
    pause
    exit /b 1
)
