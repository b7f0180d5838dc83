package dashboard

import "github.com/toolsift/toolsift/router/admin"

// gradeOf returns the zero value for a tool that is denied, or has not been graded yet.
func gradeOf(grades map[string]admin.ServerGrade, tool admin.Tool) admin.ToolGrade {
	for _, graded := range grades[tool.Server].Tools {
		if graded.ID == tool.ID {
			return graded
		}
	}
	return admin.ToolGrade{}
}
