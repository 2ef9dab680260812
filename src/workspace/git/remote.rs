//! What people on other machines call a workspace.

use crate::workspace::Workspace;

impl Workspace {
    /// Such as `owner/repository/subfolder`. With no remote named `origin`, it is the folder's name.
    pub fn name(&self) -> String {
        let by_remote = || {
            let url = self.git().ok()?.run(&["config", "--get", "remote.origin.url"]).ok()?;
            let inside = self.root().strip_prefix(self.repository_root()?).ok()?.to_string_lossy();
            Some(format!("{}/{inside}", repository_in(str::from_utf8(&url).ok()?)?).trim_end_matches('/').to_owned())
        };
        by_remote().unwrap_or_else(|| self.root().file_name().unwrap_or_default().to_string_lossy().into_owned())
    }
}

/// The last two names in the path of `url`. What comes before the path may hold a password.
fn repository_in(url: &str) -> Option<String> {
    let located = url.trim().rsplit('@').next()?.split(['?', '#']).next()?;
    let located = located.split_once("://").map_or(located, |(_, rest)| rest);
    let path =
        located.split_once('/').filter(|_| url.contains("://")).or(located.split_once(':')).map_or(located, |it| it.1);
    let names: Vec<_> = path.split('/').filter(|it| !["", ".", "..", ".git"].contains(it)).collect();
    let name = names[names.len().saturating_sub(2)..].join("/");
    Some(name.trim_end_matches(".git").to_owned()).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_holds_neither_a_host_nor_a_password() {
        for (url, name) in [
            ("https://example.com/team/shop.git\n", "team/shop"),
            ("https://token:se/cr@et@example.com:8443/shop/?key=secret", "shop"),
            ("git@example.com:group/team/shop.git", "team/shop"),
            ("ssh://git@example.com:22/team/shop", "team/shop"),
            ("/srv/git/shop/.git", "git/shop"),
        ] {
            assert_eq!(super::repository_in(url).as_deref(), Some(name));
        }
    }
}
