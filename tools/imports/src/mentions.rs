// SPDX-License-Identifier: GPL-2.0

//! Collects the paths that a piece of source spells out.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::{Ident, UseTree, Visibility, ext::IdentExt, visit::Visit};

#[derive(Clone)]
pub struct Mention {
    pub path: Vec<String>,
    pub line: usize,
    pub role: Role,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    Plain,
    MacroCall,
    /// A `use`, which binds `name`, or everything if it has none.
    Use {
        name: Option<String>,
        is_public: bool,
    },
}

#[derive(Default)]
pub struct Mentions(pub Vec<Mention>);

pub fn name(ident: &Ident) -> String {
    ident.unraw().to_string()
}

pub fn is_public(visibility: &Visibility) -> bool {
    !matches!(visibility, Visibility::Inherited)
}

impl Mentions {
    fn add(&mut self, path: &[&Ident], role: Role) {
        if let Some(last) = path.last() {
            self.0.push(Mention {
                path: path.iter().copied().map(name).collect(),
                line: last.span().start().line,
                role,
            });
        }
    }

    fn add_use(&mut self, prefix: &[&Ident], tree: &UseTree, is_public: bool) {
        let (last, rename) = match tree {
            UseTree::Path(step) => {
                return self.add_use(&[prefix, &[&step.ident]].concat(), &step.tree, is_public);
            }
            UseTree::Group(group) => {
                return (group.items.iter()).for_each(|tree| self.add_use(prefix, tree, is_public));
            }
            UseTree::Glob(_) => {
                let name = None;
                return self.add(prefix, Role::Use { name, is_public });
            }
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(&leaf.rename)),
        };
        let mut path = prefix.to_vec();
        path.extend((last != "self").then_some(last));
        let name = rename.or(path.last().copied()).map(name);
        self.add(&path, Role::Use { name, is_public });
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&[], &item.tree, is_public(&item.vis));
    }

    fn visit_item_extern_crate(&mut self, item: &syn::ItemExternCrate) {
        self.add(&[&item.ident], Role::Plain);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(&idents(path), Role::Plain);
        syn::visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add(&idents(&call.path), Role::MacroCall);
        self.visit_token_stream(&call.tokens);
    }

    /// A macro's input has no grammar, so whatever looks like a path or a `use` is taken for one.
    fn visit_token_stream(&mut self, stream: &TokenStream) {
        let tokens: Vec<_> = stream.clone().into_iter().collect();
        let is = |at: usize, sign| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == sign);
        let is_pair = |at: usize, sign| {
            matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.spacing() == Spacing::Joint)
                && is(at, sign)
                && is(at + 1, sign)
        };

        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let start = at;
            at += 1;
            let first = match token {
                TokenTree::Ident(first) => first,
                TokenTree::Group(group) => {
                    self.visit_token_stream(&group.stream());
                    continue;
                }
                _ => continue,
            };
            if first == "use"
                && let Some(end) = (start..tokens.len()).find(|&end| is(end, ';'))
                && let Ok(item) = syn::parse2(tokens[start..=end].iter().cloned().collect())
            {
                self.visit_item_use(&item);
                at = end;
                continue;
            }

            let mut path = vec![first];
            while let (true, Some(TokenTree::Ident(next))) = (is_pair(at, ':'), tokens.get(at + 2))
            {
                path.push(next);
                at += 3;
            }
            let before = start.wrapping_sub(1);
            let is_member = is(before, '.') && !is_pair(start.wrapping_sub(2), '.');
            let is_variable = is(before, '$') && first != "crate";
            let is_label = path.len() == 1 && is(at, ':') && !is_pair(at, ':');
            if is(at, '!') && !is(at + 1, '=') {
                self.add(&path, Role::MacroCall);
            } else if !(is_member || is_variable || is_label) {
                self.add(&path, Role::Plain);
            }
        }
    }
}

fn idents(path: &syn::Path) -> Vec<&Ident> {
    path.segments.iter().map(|segment| &segment.ident).collect()
}
