//! Cargo defines these keys, and an unknown key is ignored. So a renamed field would lose its value
//! with no error.

use std::path::Path;

use super::manifest::{CargoManifest, Lockfile};

#[test]
fn every_manifest_key_is_read() {
    let text = r#"
        lib = { proc-macro = true, path = "lib.rs" }
        bin = [{ name = "play", path = "play.rs" }]
        features = { fast = [] }
        build-dependencies = { build = "1" }
        dev-dependencies = { dev = "1" }
        target.unix.dependencies = { unix = "1" }
        patch.crates-io = { patched = "1" }
        replace = { replaced = "1" }
        profile.release = { lto = true }

        [package]
        name = "bot"
        version = "1.0.0"
        edition = "2024"
        resolver = "3"
        default-run = "play"
        autobins = false
        workspace = ".."

        [dependencies.full]
        version = "1"
        package = "original"
        features = ["extra"]
        default-features = false
        optional = true
        path = "local"
        workspace = true
        git = "repository"
        registry = "private"

        [workspace]
        members = ["member"]
        default-members = ["default"]
        exclude = ["excluded"]
        resolver = "2"
        package = { edition = "2021" }
        dependencies = { shared = "1" }
    "#;
    let manifest: CargoManifest = toml::from_str(text).unwrap();
    assert!(manifest.lib.proc_macro);
    assert_eq!(manifest.lib.path.unwrap(), Path::new("lib.rs"));
    assert_eq!(manifest.bin[0].name.as_deref(), Some("play"));
    assert_eq!(manifest.bin[0].path.as_deref(), Some(Path::new("play.rs")));
    assert!(manifest.features.contains_key("fast"));
    assert!(
        manifest
            .dependency_tables
            .build_dependencies
            .contains_key("build")
    );
    assert!(
        manifest
            .dependency_tables
            .dev_dependencies
            .contains_key("dev")
    );
    assert!(manifest.target["unix"].dependencies.contains_key("unix"));
    assert!(manifest.patch["crates-io"].contains_key("patched"));
    assert!(manifest.replace.contains_key("replaced"));
    assert!(manifest.profile.release.unwrap().contains_key("lto"));

    let package = manifest.package.unwrap();
    assert_eq!(package.name, "bot");
    assert_eq!(package.version.unwrap().as_str(), Some("1.0.0"));
    assert_eq!(package.edition.unwrap().as_str(), Some("2024"));
    assert_eq!(package.resolver.unwrap(), "3");
    assert_eq!(package.default_run.unwrap(), "play");
    assert_eq!(package.autobins, Some(false));
    assert_eq!(package.workspace.unwrap(), Path::new(".."));

    let dependency = manifest.dependency_tables.dependencies["full"].to_dependency();
    assert_eq!(dependency.version.unwrap(), "1");
    assert_eq!(dependency.package.unwrap(), "original");
    assert_eq!(dependency.features, ["extra"]);
    assert_eq!(dependency.default_features, Some(false));
    assert!(dependency.optional && dependency.workspace);
    assert_eq!(dependency.path.unwrap(), Path::new("local"));
    assert_eq!(dependency.git.unwrap(), "repository");
    assert_eq!(dependency.registry.unwrap(), "private");

    let workspace = manifest.workspace.unwrap();
    assert_eq!(workspace.members, [Path::new("member")]);
    assert_eq!(workspace.default_members.unwrap(), [Path::new("default")]);
    assert_eq!(workspace.exclude, [Path::new("excluded")]);
    assert_eq!(workspace.resolver.unwrap(), "2");
    assert_eq!(workspace.package.edition.unwrap().as_str(), Some("2021"));
    assert!(workspace.dependencies.contains_key("shared"));
}

#[test]
fn every_lock_file_key_is_preserved() {
    let expected = toml::toml! {
        version = 4
        metadata = { key = "value" }

        [[package]]
        name = "bot"
        version = "1.0.0"
        source = "registry"
        checksum = "00"
        dependencies = ["other"]
    };
    let lock: Lockfile = expected.clone().try_into().unwrap();
    assert_eq!(toml::Table::try_from(lock).unwrap(), expected);
}
