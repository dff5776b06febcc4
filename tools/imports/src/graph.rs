// SPDX-License-Identifier: GPL-2.0

//! The imports between a crate's files.

use crate::{
    mentions::Role,
    modules::Tree,
    resolve::{Meaning, resolve},
};
use anyhow::Result;
use petgraph::{algo::tarjan_scc, graphmap::DiGraphMap};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

/// All that one file takes from another.
#[derive(Clone)]
pub struct Import {
    pub from: PathBuf,
    pub to: PathBuf,
    /// The first line that does so.
    pub line: usize,
    pub paths: BTreeSet<String>,
}

impl Import {
    /// Leaves out the uses of a name whose `use` is listed already.
    fn add(&mut self, path: &[String]) {
        let imported = format!("::{}", path[0]);
        if !self.paths.iter().any(|known| known.ends_with(&imported)) {
            self.paths.insert(path.join("::"));
        }
    }
}

/// The imports among some files, each of which leads to all the others.
pub struct Circle(pub Vec<Import>);

impl Circle {
    pub fn files(&self) -> BTreeSet<&Path> {
        self.0.iter().map(|import| import.from.as_path()).collect()
    }
}

impl fmt::Display for Circle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a circle of {} files:", self.files().len())?;
        for import in &self.0 {
            let (from, to) = (import.from.display(), import.to.display());
            let paths = Vec::from_iter(import.paths.iter().cloned()).join(", ");
            write!(f, "\n  {from}:{} -> {to}: {paths}", import.line)?;
        }
        Ok(())
    }
}

pub struct Crate {
    /// Every source file, those of test modules included.
    pub files: BTreeSet<PathBuf>,
    /// The first words of paths that the crate does not define, such as other crates' names, each
    /// with a file that has it.
    pub foreign_names: BTreeMap<String, PathBuf>,
    imports: Vec<Import>,
}

impl Crate {
    pub fn load(root: &Path) -> Result<Self> {
        let tree = Tree::load(root)?;
        let mut foreign_names = BTreeMap::new();
        let mut imports = BTreeMap::new();
        let modules = tree.modules.iter().enumerate();
        for (id, module) in modules.filter(|(_, module)| !module.is_test) {
            for mention in &module.mentions {
                let meanings = resolve(&tree, id, mention);
                if meanings.iter().all(|it| *it == Meaning::Foreign) {
                    foreign_names.insert(mention.path[0].clone(), module.file.clone());
                }
                if matches!(mention.role, Role::Use { is_public, .. } if is_public) {
                    continue;
                }
                for meaning in meanings {
                    let Meaning::ItemOf(owner) = meaning else {
                        continue;
                    };
                    let (from, to) = (&module.file, &tree.modules[owner].file);
                    if from == to || tree.modules[owner].is_test {
                        continue;
                    }
                    let import = imports.entry((from, to)).or_insert_with(|| Import {
                        from: from.clone(),
                        to: to.clone(),
                        line: mention.line,
                        paths: BTreeSet::new(),
                    });
                    import.add(&mention.path);
                }
            }
        }
        Ok(Self {
            files: tree.modules.iter().map(|it| it.file.clone()).collect(),
            foreign_names,
            imports: imports.into_values().collect(),
        })
    }

    pub fn circles(&self) -> Vec<Circle> {
        let graph =
            DiGraphMap::<_, ()>::from_edges(self.imports.iter().map(|it| (&it.from, &it.to)));
        let circle = |files: Vec<&PathBuf>| {
            let is_inside = |it: &&Import| files.contains(&&it.from) && files.contains(&&it.to);
            Circle(self.imports.iter().filter(is_inside).cloned().collect())
        };
        let groups = tarjan_scc(&graph).into_iter();
        groups.filter(|files| files.len() > 1).map(circle).collect()
    }
}
