import { ApprovalsPage } from "./approvals.js";

new ApprovalsPage();
